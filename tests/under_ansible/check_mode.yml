# `expected` says whether the service would be redeployed. Revision 1 is the latest, and runs.
- hosts: localhost
  gather_facts: false
  tasks:
    - community.aws.ecs_taskdefinition:
        state: present
        family: web
        containers:
          - {name: web, image: "example/web:2", memory: 64, environment: [{name: KEY, value: otter-41}]}
      register: definition
      when: expected | bool

    # A wrapped interpreter sends this task through Ansible's own machinery, as on another host.
    - community.aws.ecs_service: &service
        {state: present, cluster: shop, name: web, task_definition: web}
      vars: {ansible_python_interpreter: "{{ wrapper }}"}
      register: by_family

    - community.aws.ecs_service: *service
      check_mode: false
      register: for_real

    - community.aws.ecs_task:
        operation: run
        cluster: shop
        task_definition: "{{ definition.taskdefinition.taskDefinitionArn | default('web') }}"
      vars: {ansible_python_interpreter: "{{ wrapper }}"}
      register: job

    - settle.aws.wait: {name: "{{ job.task[0].taskArn }}", for: succeeded}

    - community.aws.ecs_tag:
        {cluster_name: shop, resource_type: task, resource: "{{ job.task[0].taskArn }}", tags: {a: b}}

    - command: sh -c 'find "$HOME/.ansible/tmp" -path "*settle-forecast/*" -printf "%f %s\n"'
      check_mode: false
      failed_when: false
      register: record

    - assert:
        that:
          - by_family.changed == expected | bool
          - for_real is not changed
          - "'settle_forecast' not in job and 'settle_forecast' not in by_family"
          - "'web' not in record.stdout and 'otter' not in record.stdout"
          - record.stdout_lines | reject('search', ' 0$') | list == []
          - (record.stdout_lines | length > 0) == under_ansible | bool
