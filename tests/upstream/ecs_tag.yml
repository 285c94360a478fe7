- name: tag in check mode
  check_mode: true
  community.aws.ecs_tag: &tag {cluster_name: shop, tags: {team: shop, CostCentre: "a + b"}}

- name: tag
  community.aws.ecs_tag: *tag

- name: tag again
  community.aws.ecs_tag: *tag

- name: replace the tags
  community.aws.ecs_tag: {<<: *tag, tags: {team: web, shard: "12", stage: live}, purge_tags: true}

- name: remove a tag
  community.aws.ecs_tag: {<<: *tag, state: absent, tags: {team: web}}

- name: remove a tag whose value is a number
  community.aws.ecs_tag: {<<: *tag, state: absent, tags: {shard: 12}}

- name: tag a service
  community.aws.ecs_tag: {<<: *tag, resource_type: service, resource: web}

- name: tag a task definition
  community.aws.ecs_tag: {<<: *tag, resource_type: task_definition, resource: "web:1"}

- name: tag a service that does not exist
  community.aws.ecs_tag: {<<: *tag, resource_type: service, resource: other}
