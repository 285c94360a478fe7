- name: create in check mode
  check_mode: true
  amazon.aws.lambda: &resize
    name: resize
    role: functions
    runtime: python3.13
    handler: main.handle
    zip_file: "{{ first }}"
    description: Shrinks pictures
    architecture: arm64
    environment_variables: {LOG_LEVEL: debug}
    layers: [{layer_name: tools, version: 1}]
    tags: {CostCentre: shop}

- name: create
  amazon.aws.lambda: *resize

- name: create again
  amazon.aws.lambda: *resize

- name: reconfigure in check mode
  check_mode: true
  amazon.aws.lambda: &larger
    <<: *resize
    memory_size: 512
    environment_variables: {LOG_LEVEL: info}
    vpc_subnet_ids: [subnet-1]
    vpc_security_group_ids: [sg-1]
    tags: {team: pictures, "a b/c": d}

- name: reconfigure
  amazon.aws.lambda: *larger

- name: deploy new code
  amazon.aws.lambda: {<<: *larger, zip_file: "{{ second }}"}

- name: create from S3
  amazon.aws.lambda: &stored
    name: stored
    role: functions
    runtime: python3.13
    handler: main.handle
    s3_bucket: builds
    s3_key: a b/app.zip

- name: create from S3 again
  amazon.aws.lambda: *stored

- name: describe one
  amazon.aws.lambda_info: {name: resize}

- name: describe every one
  amazon.aws.lambda_info: {}

- name: delete
  amazon.aws.lambda: {name: stored, state: absent}

- name: delete again
  amazon.aws.lambda: {name: stored, state: absent}
