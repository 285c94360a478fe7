# Registers a new revision and rolls it out behind a load balancer.
# The last task returns only when the new tasks' own targets are healthy.
- name: Deploy the web service
  hosts: localhost
  gather_facts: false
  vars:
    image: example/web:2
  tasks:
    - name: Find the target group
      community.aws.elb_target_group_info:
        names: [web]
      register: found

    - name: Register the task definition
      community.aws.ecs_taskdefinition:
        state: present
        family: web
        containers:
          - name: web
            image: "{{ image }}"
            cpu: 256
            memory: 512
            portMappings: [{containerPort: 8080}]
            environment: [{name: STAGE, value: live}]
            logConfiguration:
              logDriver: awslogs
              options: {awslogs-group: /ecs/web, awslogs-region: us-east-1, awslogs-stream-prefix: ecs}
      register: definition

    - name: Roll it out
      community.aws.ecs_service:
        state: present
        name: web
        cluster: shop
        task_definition: "{{ definition.taskdefinition.taskDefinitionArn }}"
        desired_count: 4
        load_balancers:
          - targetGroupArn: "{{ found.target_groups[0].target_group_arn }}"
            containerName: web
            containerPort: 8080
      register: rollout

    - ansible.builtin.debug:
        var: rollout.verification
