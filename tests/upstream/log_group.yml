- name: create in check mode
  check_mode: true
  amazon.aws.cloudwatchlogs_log_group: &create
    log_group_name: /ecs/web
    retention: 30
    kms_key_id: arn:aws:kms:us-east-1:123456789012:key/1
    tags: {CostCentre: A1, team: shop}

- name: create
  amazon.aws.cloudwatchlogs_log_group: *create

- name: create again
  amazon.aws.cloudwatchlogs_log_group: *create

- name: change in check mode
  check_mode: true
  amazon.aws.cloudwatchlogs_log_group: &change
    {log_group_name: /ecs/web, purge_retention_policy: true, tags: {team: other}}

- name: change
  amazon.aws.cloudwatchlogs_log_group: *change

- name: list by prefix
  amazon.aws.cloudwatchlogs_log_group_info: {log_group_name: /ecs/}

- name: overwrite
  amazon.aws.cloudwatchlogs_log_group: {log_group_name: /ecs/web, overwrite: true, retention: 1}

- name: delete
  amazon.aws.cloudwatchlogs_log_group: {log_group_name: /ecs/web, state: absent}

- name: delete again
  amazon.aws.cloudwatchlogs_log_group: {log_group_name: /ecs/web, state: absent}

- name: a retention that does not exist
  amazon.aws.cloudwatchlogs_log_group: {log_group_name: /ecs/web-2, retention: 10}
