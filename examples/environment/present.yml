- name: Network
  amazon.aws.ec2_vpc_net:
    name: "{{ app }}"
    cidr_block: "{{ network }}"
  register: vpc

- name: Subnets
  amazon.aws.ec2_vpc_subnet:
    vpc_id: "{{ vpc.vpc.id }}"
    cidr: "{{ item.cidr }}"
    az: "{{ region }}{{ item.zone }}"
    tags: {Name: "{{ app }}-{{ item.zone }}"}
  loop: "{{ subnets }}"
  register: made

- name: Note the subnets' ids
  ansible.builtin.set_fact:
    subnet_ids: "{{ made.results | map(attribute='subnet.id') | list }}"

- name: Internet gateway
  amazon.aws.ec2_vpc_igw:
    vpc_id: "{{ vpc.vpc.id }}"
  register: gateway

- name: Route to the internet
  amazon.aws.ec2_vpc_route_table:
    vpc_id: "{{ vpc.vpc.id }}"
    tags: {Name: "{{ app }}-public"}
    subnets: "{{ subnet_ids }}"
    routes:
      - {dest: 0.0.0.0/0, gateway_id: "{{ gateway.gateway_id }}"}

- name: Anybody may reach the load balancer
  amazon.aws.ec2_security_group:
    name: "{{ app }}-balancer"
    description: The load balancer
    vpc_id: "{{ vpc.vpc.id }}"
    rules:
      - {proto: tcp, ports: [80], cidr_ip: 0.0.0.0/0}
  register: balancer_group

- name: Only the load balancer may reach the tasks
  amazon.aws.ec2_security_group:
    name: "{{ app }}-tasks"
    description: The tasks
    vpc_id: "{{ vpc.vpc.id }}"
    rules:
      - {proto: tcp, ports: ["{{ web_port }}"], group_id: "{{ balancer_group.group_id }}"}
  register: tasks_group

- name: Registry for the shop's own images
  community.aws.ecs_ecr:
    name: "{{ app }}/web"

- name: Log group
  amazon.aws.cloudwatchlogs_log_group:
    log_group_name: "/ecs/{{ app }}"
    retention: 30

- name: Secret
  community.aws.secretsmanager_secret:
    name: "{{ app }}/api-key"
    secret: "{{ lookup('ansible.builtin.password', api_key_file, chars=['ascii_letters', 'digits']) }}"
  register: api_key

- name: Role with which ECS starts the tasks
  amazon.aws.iam_role:
    name: "{{ app }}-execution"
    create_instance_profile: false
    assume_role_policy_document:
      Version: "2012-10-17"
      Statement:
        - {Effect: Allow, Principal: {Service: ecs-tasks.amazonaws.com}, Action: "sts:AssumeRole"}
    managed_policies:
      - arn:aws:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy
  register: role

- name: The role may read the secret
  amazon.aws.iam_policy:
    iam_type: role
    iam_name: "{{ app }}-execution"
    policy_name: read-api-key
    policy_json:
      Version: "2012-10-17"
      Statement:
        - {Effect: Allow, Action: "secretsmanager:GetSecretValue", Resource: "{{ api_key.secret.arn }}"}

- name: Target group
  community.aws.elb_target_group:
    state: present
    name: "{{ app }}-web"
    vpc_id: "{{ vpc.vpc.id }}"
    target_type: ip
    protocol: http
    port: "{{ web_port }}"
    modify_targets: false
  register: targets

- name: Load balancer
  amazon.aws.elb_application_lb:
    name: "{{ app }}"
    subnets: "{{ subnet_ids }}"
    security_groups: ["{{ balancer_group.group_id }}"]
    listeners:
      - Protocol: HTTP
        Port: 80
        DefaultActions:
          - {Type: forward, TargetGroupArn: "{{ targets.target_group_arn }}"}
  register: balancer

- name: Cluster
  community.aws.ecs_cluster:
    state: present
    name: "{{ app }}"

- name: Task definition
  community.aws.ecs_taskdefinition:
    state: present
    family: "{{ app }}-web"
    launch_type: FARGATE
    network_mode: awsvpc
    cpu: "256"
    memory: "512"
    execution_role_arn: "{{ role.iam_role.arn }}"
    containers:
      - name: web
        image: "{{ image }}"
        portMappings: [{containerPort: "{{ web_port }}"}]
        secrets: [{name: API_KEY, valueFrom: "{{ api_key.secret.arn }}"}]
        logConfiguration:
          logDriver: awslogs
          options:
            awslogs-group: "/ecs/{{ app }}"
            awslogs-region: "{{ region }}"
            awslogs-stream-prefix: ecs
  register: definition

- name: Is the service new?
  community.aws.ecs_service_info:
    cluster: "{{ app }}"
  register: existing

- name: Service
  community.aws.ecs_service:
    state: present
    name: web
    cluster: "{{ app }}"
    task_definition: "{{ definition.taskdefinition.taskDefinitionArn }}"
    launch_type: FARGATE
    # From then on, autoscaling owns the count.
    desired_count: "{{ omit if existing.services else 2 }}"
    network_configuration:
      subnets: "{{ subnet_ids }}"
      security_groups: ["{{ tasks_group.group_id }}"]
      assign_public_ip: true
    load_balancers:
      - {targetGroupArn: "{{ targets.target_group_arn }}", containerName: web, containerPort: "{{ web_port }}"}

- name: Autoscaling
  community.aws.application_autoscaling_policy:
    state: present
    policy_name: cpu
    service_namespace: ecs
    resource_id: "service/{{ app }}/web"
    scalable_dimension: ecs:service:DesiredCount
    minimum_tasks: 2
    maximum_tasks: 10
    policy_type: TargetTrackingScaling
    target_tracking_scaling_policy_configuration:
      TargetValue: 60
      PredefinedMetricSpecification: {PredefinedMetricType: ECSServiceAverageCPUUtilization}

- name: Alarm on errors
  amazon.aws.cloudwatch_metric_alarm:
    name: "{{ app }}-errors"
    namespace: AWS/ApplicationELB
    metric_name: HTTPCode_Target_5XX_Count
    dimensions: {LoadBalancer: "{{ balancer.load_balancer_arn.split(':loadbalancer/')[1] }}"}
    statistic: Sum
    period: 60
    evaluation_periods: 3
    comparison: GreaterThanThreshold
    threshold: 10
    treat_missing_data: notBreaching

- name: Zone
  amazon.aws.route53_zone:
    zone: "{{ domain }}"
  register: zone

- name: Name
  amazon.aws.route53:
    state: present
    hosted_zone_id: "{{ zone.zone_id }}"
    record: "www.{{ domain }}"
    type: A
    alias: true
    value: "{{ balancer.dns_name }}"
    alias_hosted_zone_id: "{{ balancer.canonical_hosted_zone_id }}"
    overwrite: true

- name: Address
  ansible.builtin.debug:
    msg: "http://www.{{ domain }}/"
