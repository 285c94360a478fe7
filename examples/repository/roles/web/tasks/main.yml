- name: Find the target group
  community.aws.elb_target_group_info:
    names: ["{{ prefix }}-web"]
  register: web_groups

- name: Register the task definition
  community.aws.ecs_taskdefinition:
    state: present
    family: "{{ prefix }}-web"
    launch_type: FARGATE
    network_mode: awsvpc
    cpu: "256"
    memory: "512"
    execution_role_arn: "{{ prefix }}-execution"
    containers:
      - name: web
        image: "{{ web_image }}"
        portMappings: [{containerPort: 8080}]
        environmentFiles:
          - {type: s3, value: "arn:aws:s3:::{{ settings_bucket }}/web.env"}
        environment:
          # In check mode, a stack that does not exist yet has no outputs.
          - {name: ORDER_QUEUE, value: "{{ orders_stack.stack_outputs.QueueUrl | default('') }}"}

- name: Roll it out
  community.aws.ecs_service:
    state: present
    name: web
    cluster: "{{ prefix }}"
    task_definition: "{{ prefix }}-web"
    # Tasks read their variables only when they start.
    force_new_deployment: "{{ settings_upload is changed }}"
    desired_count: "{{ web_count }}"
    launch_type: FARGATE
    network_configuration:
      subnets: "{{ subnet_ids }}"
      security_groups: ["{{ security_group_id }}"]
    load_balancers:
      - targetGroupArn: "{{ web_groups.target_groups[0].target_group_arn }}"
        containerName: web
        containerPort: 8080
