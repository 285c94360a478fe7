- include_vars: included.yml
- set_fact:
    up_to_set_fact: set_fact
    up_to_role_parameter: set_fact
    up_to_include_parameter: set_fact
    up_to_extra_vars: set_fact
- vars:
    up_to_block_vars: block_vars
    up_to_task_vars: block_vars
    up_to_include_vars: block_vars
    up_to_set_fact: block_vars
    up_to_role_parameter: block_vars
    up_to_include_parameter: block_vars
    up_to_extra_vars: block_vars
  block:
    - debug: {var: ladder}
      vars:
        up_to_task_vars: task_vars
        up_to_include_vars: task_vars
        up_to_set_fact: task_vars
        up_to_role_parameter: task_vars
        up_to_include_parameter: task_vars
        up_to_extra_vars: task_vars
- include_tasks: show.yml
  vars:
    up_to_include_parameter: include_parameter
    up_to_extra_vars: include_parameter
