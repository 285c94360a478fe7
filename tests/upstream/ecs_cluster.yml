- name: create in check mode
  check_mode: true
  community.aws.ecs_cluster: &batch
    state: present
    name: batch
    # moto leaves out empty lists, and upstream cannot do without them.
    capacity_providers: [FARGATE]
    capacity_provider_strategy: [{capacity_provider: FARGATE, weight: 1, base: 0}]

- name: create
  community.aws.ecs_cluster: *batch

- name: create again
  community.aws.ecs_cluster: *batch

- name: attach providers
  community.aws.ecs_cluster: &providers
    <<: *batch
    capacity_providers: [FARGATE, FARGATE_SPOT]
    capacity_provider_strategy: [{capacity_provider: FARGATE, weight: 1, base: 2}]
    purge_capacity_providers: true

- name: attach providers again
  community.aws.ecs_cluster: *providers

- name: wait for instances
  community.aws.ecs_cluster: {state: has_instances, name: shop, delay: 0, repeat: 1}

- name: delete in check mode
  check_mode: true
  community.aws.ecs_cluster: &deleted {state: absent, name: batch}

- name: delete
  community.aws.ecs_cluster: *deleted

- name: delete again
  community.aws.ecs_cluster: *deleted
