# Each deletion returns when the thing has gone, or waits for what still holds it, so nothing here pauses.
- name: Name
  amazon.aws.route53:
    state: absent
    zone: "{{ domain }}"
    record: "www.{{ domain }}"
    type: A

- name: Zone
  amazon.aws.route53_zone: {state: absent, zone: "{{ domain }}"}

- name: Alarm
  amazon.aws.cloudwatch_metric_alarm: {state: absent, name: "{{ app }}-errors"}

- name: Autoscaling
  community.aws.application_autoscaling_policy:
    state: absent
    policy_name: cpu
    service_namespace: ecs
    resource_id: "service/{{ app }}/web"
    scalable_dimension: ecs:service:DesiredCount
    policy_type: TargetTrackingScaling
    deregister_target: true

- name: Service
  community.aws.ecs_service: {state: absent, name: web, cluster: "{{ app }}", force_deletion: true, wait: true, wait_timeout: 900}

- name: Find the latest task definition
  community.aws.ecs_taskdefinition_info:
    task_definition: "{{ app }}-web"
  register: latest

- name: Task definitions
  community.aws.ecs_taskdefinition: {state: absent, family: "{{ app }}-web", revision: "{{ item }}"}
  loop: "{{ range(1, latest.revision | default(0) + 1) | list }}"

- name: Cluster
  community.aws.ecs_cluster: {state: absent, name: "{{ app }}"}

- name: Load balancer
  amazon.aws.elb_application_lb: {state: absent, name: "{{ app }}"}

- name: Target group
  community.aws.elb_target_group: {state: absent, name: "{{ app }}-web"}

- name: Role
  amazon.aws.iam_role: {state: absent, name: "{{ app }}-execution"}

- name: Secret
  community.aws.secretsmanager_secret: {state: absent, name: "{{ app }}/api-key", recovery_window: 0}

- name: Log group
  amazon.aws.cloudwatchlogs_log_group: {state: absent, log_group_name: "/ecs/{{ app }}"}

# This fails if somebody has pushed an image. Add `force_absent: true` to delete those too.
- name: Registry
  community.aws.ecs_ecr: {state: absent, name: "{{ app }}/web"}

- name: Find the network
  amazon.aws.ec2_vpc_net_info:
    filters: {"tag:Name": "{{ app }}", cidr: "{{ network }}"}
  register: found

- name: Take the network apart
  when: found.vpcs | length > 0
  vars:
    vpc_id: "{{ found.vpcs[0].id }}"
  block:
    - name: Security groups
      amazon.aws.ec2_security_group: {state: absent, name: "{{ app }}-{{ item }}", vpc_id: "{{ vpc_id }}"}
      loop: [tasks, balancer]

    - name: Route table
      amazon.aws.ec2_vpc_route_table: {state: absent, vpc_id: "{{ vpc_id }}", tags: {Name: "{{ app }}-public"}}

    - name: Subnets
      amazon.aws.ec2_vpc_subnet: {state: absent, vpc_id: "{{ vpc_id }}", cidr: "{{ item.cidr }}"}
      loop: "{{ subnets }}"

    - name: Internet gateway
      amazon.aws.ec2_vpc_igw: {state: absent, vpc_id: "{{ vpc_id }}"}

    - name: Network
      amazon.aws.ec2_vpc_net: {state: absent, name: "{{ app }}", cidr_block: "{{ network }}"}
