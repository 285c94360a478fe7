# Needs -e cluster=NAME -e target_group=NAME -e task_definition=FAMILY:REVISION.
# The last task is how people check health by hand.
- hosts: localhost
  gather_facts: false
  tasks:
    - community.aws.elb_target_group_info:
        names: ["{{ target_group }}"]
      register: found

    - name: Deploy
      community.aws.ecs_service:
        state: present
        name: storefront
        cluster: "{{ cluster }}"
        task_definition: "{{ task_definition }}"
        desired_count: 2
        load_balancers:
          - targetGroupArn: "{{ found.target_groups[0].target_group_arn }}"
            containerName: storefront
            containerPort: 8080
        delay: 10
        repeat: 30

    - name: Poll until two targets are healthy
      community.aws.elb_target_group_info:
        names: ["{{ target_group }}"]
        collect_targets_health: yes
      register: group
      retries: 10
      delay: 15
      until: >-
        group.target_groups[0].targets_health_description
        | selectattr('target_health.state', 'equalto', 'healthy') | list | count == 2
