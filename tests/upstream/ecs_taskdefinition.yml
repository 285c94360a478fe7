- name: describe a family that does not exist
  community.aws.ecs_taskdefinition_info: {task_definition: web}

- name: register in check mode
  check_mode: true
  community.aws.ecs_taskdefinition: &web
    state: present
    family: web
    task_role_arn: arn:aws:iam::123456789012:role/web
    volumes: [{name: scratch, host: {sourcePath: /tmp}}]
    containers:
      - &container
        name: web
        image: example/web:1
        cpu: 128
        memory: 256
        essential: true
        command: [serve, --port, "8080"]
        portMappings: [{containerPort: 8080, hostPort: 0, protocol: tcp}]
        environment: [{name: GREETING, value: "café & <b> 100%"}]
        dockerLabels: {teamName: shop}
        logConfiguration: {logDriver: awslogs, options: {awslogs-group: /ecs/web}}

- name: register
  community.aws.ecs_taskdefinition: *web

- name: register again
  community.aws.ecs_taskdefinition: *web

- name: register a new image
  community.aws.ecs_taskdefinition:
    <<: *web
    containers: [{<<: *container, image: "example/web:2"}]

- name: describe the latest
  community.aws.ecs_taskdefinition_info: {task_definition: web}

- name: force a revision
  community.aws.ecs_taskdefinition: {<<: *web, force_create: true}

- name: skip a revision number
  community.aws.ecs_taskdefinition: {<<: *web, revision: 9}

- name: register for Fargate
  community.aws.ecs_taskdefinition:
    state: present
    family: batch
    launch_type: FARGATE
    network_mode: awsvpc
    cpu: "256"
    memory: "512"
    execution_role_arn: arn:aws:iam::123456789012:role/pull
    runtime_platform: {cpuArchitecture: ARM64, operatingSystemFamily: LINUX}
    containers: [{name: batch, image: "example/batch:1", essential: true}]

- name: deregister in check mode
  check_mode: true
  community.aws.ecs_taskdefinition: &first {<<: *web, state: absent, revision: 1}

- name: deregister
  community.aws.ecs_taskdefinition: *first

- name: deregister what never existed
  community.aws.ecs_taskdefinition: {<<: *first, revision: 7}

- name: change an environment value
  community.aws.ecs_taskdefinition:
    <<: *web
    containers: [{<<: *container, environment: [{name: GREETING, value: hello}]}]
