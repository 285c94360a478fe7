- name: Show
  debug: {msg: "{{ [ansible_role_name, role_path | basename, port, owner, from_base, colour | default(none)] }}"}
- include_tasks: steps/first.yml
