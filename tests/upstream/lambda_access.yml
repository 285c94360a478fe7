- name: create an alias
  amazon.aws.lambda_alias: &alias
    {function_name: resize, name: live, function_version: 1, description: What users get}

- name: create it again
  amazon.aws.lambda_alias: *alias

- name: move it
  amazon.aws.lambda_alias: {function_name: resize, name: live}

- name: allow a bucket
  amazon.aws.lambda_policy: &bucket
    function_name: resize
    statement_id: uploads
    action: lambda:InvokeFunction
    principal: s3.amazonaws.com
    source_arn: arn:aws:s3:::uploads

- name: allow it again
  amazon.aws.lambda_policy: *bucket

- name: allow another in its place
  amazon.aws.lambda_policy: {<<: *bucket, source_arn: "arn:aws:s3:::pictures"}

- name: allow a topic
  amazon.aws.lambda_policy: &topic
    {function_name: resize, sid: news, action: lambda:InvokeFunction, principal: sns.amazonaws.com}

- name: take that back
  amazon.aws.lambda_policy: {<<: *topic, state: absent}

- name: delete the alias
  amazon.aws.lambda_alias: {function_name: resize, name: live, state: absent}
