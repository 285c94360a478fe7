- name: create in check mode
  check_mode: true
  community.aws.ecs_service: &web
    state: present
    name: web
    cluster: shop
    task_definition: web:1
    desired_count: 2
    launch_type: EC2
    role: ecsServiceRole
    load_balancers: [{targetGroupArn: "{{ group }}", containerName: web, containerPort: 8080}]
    tags: {team: shop}
    wait: false

- name: create
  community.aws.ecs_service: *web

- name: create again
  community.aws.ecs_service: *web

- name: update in check mode
  check_mode: true
  community.aws.ecs_service: &updated
    <<: *web
    task_definition: web:2
    desired_count: 3
    # Not on creation, where moto drops it.
    deployment_configuration: {maximum_percent: 150, minimum_healthy_percent: 50}

- name: update
  community.aws.ecs_service: *updated

- name: force a deployment
  community.aws.ecs_service: {<<: *updated, force_new_deployment: true}

- name: create on Fargate
  community.aws.ecs_service:
    state: present
    name: api
    cluster: shop
    task_definition: api:1
    desired_count: 0
    launch_type: FARGATE
    platform_version: 1.4.0
    network_configuration: {subnets: ["{{ subnet }}"], security_groups: [api], assign_public_ip: true}
    wait: false

- name: create in a cluster that does not exist
  community.aws.ecs_service: {<<: *web, cluster: nowhere}

- name: delete in check mode
  check_mode: true
  community.aws.ecs_service: &deleted {state: absent, name: api, cluster: shop}

- name: delete
  community.aws.ecs_service: *deleted

- name: delete what never existed
  community.aws.ecs_service: {<<: *deleted, name: other}
