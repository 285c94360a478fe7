- name: create a secret
  community.aws.secretsmanager_secret: &secret
    name: shop/db
    secret: first-password
    description: The database
    tags: {team: web}
    resource_policy:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal: {AWS: "arn:aws:iam::210987654321:root"}
          Action: secretsmanager:GetSecretValue
          Resource: "*"

- name: create the secret again
  community.aws.secretsmanager_secret: *secret

- name: do not overwrite it
  community.aws.secretsmanager_secret: {<<: *secret, secret: other-password, overwrite: false}

- name: schedule its deletion
  community.aws.secretsmanager_secret: &schedule {name: shop/db, state: absent, recovery_window: 7}

- name: schedule it again
  community.aws.secretsmanager_secret: *schedule

- name: restore and change it
  community.aws.secretsmanager_secret: {<<: *secret, secret: second-password, tags: {stage: live}}

- name: leave the policy out
  community.aws.secretsmanager_secret: {name: shop/db, secret: second-password}

- name: create one from JSON
  community.aws.secretsmanager_secret: {name: shop/api, json_secret: {user: shop, ports: [1, 2]}}

- name: delete one at once
  community.aws.secretsmanager_secret: {name: seeded, state: absent, recovery_window: 0}

- name: create a parameter in check mode
  check_mode: true
  community.aws.ssm_parameter: &parameter
    {name: /shop/key, value: first-key, type: SecureString, description: The key, tags: {team: web}}

- name: create a parameter
  community.aws.ssm_parameter: *parameter

- name: create the parameter again
  community.aws.ssm_parameter: *parameter

- name: change it
  community.aws.ssm_parameter: {<<: *parameter, value: second-key, tags: {stage: live}}

- name: never overwrite it
  community.aws.ssm_parameter: {name: /shop/key, value: third-key, overwrite_value: never, tags: {a: b}}

- name: create a plain one
  community.aws.ssm_parameter: {name: colour, value: blue}

- name: leave the type out
  community.aws.ssm_parameter: {name: /shop/key, value: last-key}

- name: delete it
  community.aws.ssm_parameter: {name: colour, state: absent}
