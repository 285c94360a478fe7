- name: run in check mode
  check_mode: true
  community.aws.ecs_task: &run
    operation: run
    cluster: shop
    task_definition: job:1
    count: 2
    started_by: deploy
    launch_type: EC2
    tags: {team: shop}
    overrides: {containerOverrides: [{name: job, command: [migrate, --all]}]}

- name: run
  community.aws.ecs_task: *run
  register: ran

- name: start
  community.aws.ecs_task:
    operation: start
    cluster: shop
    task_definition: job:1
    task: unused
    container_instances: ["{{ instance }}"]
    started_by: operator

- name: stop in check mode
  check_mode: true
  community.aws.ecs_task: &stop
    operation: stop
    cluster: shop
    task_definition: job:1
    task: "{{ ran.task[0].taskArn }}"

- name: stop
  community.aws.ecs_task: *stop

- name: run a definition that does not exist
  community.aws.ecs_task: {<<: *run, task_definition: "other:1"}
