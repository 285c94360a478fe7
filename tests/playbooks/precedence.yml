# Each variable is set at every level up to the one in its name.
# run: -e "up_to_extra_vars=extra_vars words='a b' number=1" -e @vars/extra.yml -e '{"last_wins": [1]}'
- name: Precedence
  hosts: localhost
  gather_facts: false
  vars_files:
    - [absent.yml, "{{ file }}.yml"]
  vars:
    file: ladder
    up_to_play_vars: play_vars
    up_to_vars_files: play_vars
    up_to_role_vars: play_vars
    up_to_entry_vars: play_vars
    up_to_block_vars: play_vars
    up_to_task_vars: play_vars
    up_to_include_vars: play_vars
    up_to_set_fact: play_vars
    up_to_role_parameter: play_vars
    up_to_include_parameter: play_vars
    up_to_extra_vars: play_vars
    ladder:
      - "{{ up_to_role_default }}"
      - "{{ up_to_group_vars }}"
      - "{{ up_to_host_vars }}"
      - "{{ up_to_play_vars }}"
      - "{{ up_to_vars_files }}"
      - "{{ up_to_role_vars }}"
      - "{{ up_to_entry_vars }}"
      - "{{ up_to_block_vars }}"
      - "{{ up_to_task_vars }}"
      - "{{ up_to_include_vars }}"
      - "{{ up_to_set_fact }}"
      - "{{ up_to_role_parameter }}"
      - "{{ up_to_include_parameter }}"
      - "{{ up_to_extra_vars }}"
  pre_tasks:
    - debug: {var: ladder}
  roles:
    - role: ladder
      up_to_role_parameter: role_parameter
      up_to_include_parameter: role_parameter
      up_to_extra_vars: role_parameter
      vars:
        up_to_entry_vars: entry_vars
        up_to_block_vars: entry_vars
        up_to_task_vars: entry_vars
        up_to_include_vars: entry_vars
        up_to_set_fact: entry_vars
        up_to_role_parameter: entry_vars
        up_to_include_parameter: entry_vars
        up_to_extra_vars: entry_vars
  tasks:
    - debug: {var: ladder}
    - import_tasks: roles/ladder/tasks/show.yml
      vars: {up_to_set_fact: import, up_to_task_vars: import}
    - include_role: {name: ladder, tasks_from: show}
      vars: {up_to_set_fact: include, up_to_task_vars: include}
    - import_role: {name: ladder, tasks_from: show}
      vars: {up_to_set_fact: import, up_to_task_vars: import}
    - debug: {var: ladder}
    - debug: {msg: "{{ [words, number, from_file, last_wins] }}"}
    - debug: {var: number}
      loop: [loop]
      loop_control: {loop_var: number}
