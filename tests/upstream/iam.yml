- name: create a managed policy
  amazon.aws.iam_managed_policy: &managed
    name: uploads
    path: /shop/
    description: Reads uploads
    policy: &reading
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Action: s3:GetObject, Resource: "*"}]
    tags: {CostCentre: shop}

- name: add a version
  amazon.aws.iam_managed_policy:
    <<: *managed
    policy: &writing
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: "*"}]

- name: go back to the first version alone
  amazon.aws.iam_managed_policy: {<<: *managed, only_version: true, tags: {team: web}}

- name: create a role in check mode
  check_mode: true
  amazon.aws.iam_role: &role
    name: web
    path: /shop/
    description: Serves the shop
    assume_role_policy_document: &trust
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: sts:AssumeRole}]
    managed_policies: [uploads]
    tags: {CostCentre: shop}
    wait: false

- name: create a role
  amazon.aws.iam_role: *role

- name: change the role
  amazon.aws.iam_role:
    <<: *role
    path: /elsewhere/
    description: Serves more
    max_session_duration: 7200
    managed_policies: ["arn:aws:iam::123456789012:policy/limits"]
    tags: {team: web}

- name: create a role with a boundary
  amazon.aws.iam_role:
    name: worker
    assume_role_policy_document: *trust
    boundary: arn:aws:iam::123456789012:policy/limits
    create_instance_profile: false
    managed_policies: [uploads]
    wait: false

- name: put a policy
  amazon.aws.iam_policy: &inline
    {iam_type: role, iam_name: web, policy_name: files, policy_json: *reading}

- name: change the policy
  amazon.aws.iam_policy: {<<: *inline, policy_json: *writing}

- name: skip a duplicate
  amazon.aws.iam_policy: {<<: *inline, policy_name: twin, policy_json: *writing, skip_duplicates: true}

- name: put a user's policy
  amazon.aws.iam_policy: {<<: *inline, iam_type: user, iam_name: ci}

- name: remove a group's policy
  amazon.aws.iam_policy: {iam_type: group, iam_name: staff, policy_name: old, state: absent}

- name: describe policies
  amazon.aws.iam_policy_info: {iam_type: role, iam_name: web}

- name: describe a policy that is not there
  amazon.aws.iam_policy_info: {iam_type: user, iam_name: ci, policy_name: other}

- name: describe the policies of nobody
  amazon.aws.iam_policy_info: {iam_type: role, iam_name: nobody}

- name: create a profile
  amazon.aws.iam_instance_profile: {name: fleet, path: /shop/, role: web, tags: {CostCentre: shop}}

- name: change its role
  amazon.aws.iam_instance_profile: {name: fleet, role: worker}

- name: describe profiles
  amazon.aws.iam_instance_profile_info: {path_prefix: /shop/}

- name: delete the profile
  amazon.aws.iam_instance_profile: {name: fleet, state: absent}

- name: delete a role
  amazon.aws.iam_role: {name: web, state: absent, wait: false}

- name: delete the managed policy
  amazon.aws.iam_managed_policy: {name: uploads, state: absent}
