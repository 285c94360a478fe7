# Which file, role or handler is meant, where several have the same name.
- hosts: localhost
  gather_facts: false
  roles: [namesakes]
  tasks:
    - include_role: {name: namesakes, tasks_from: inner/start}
    - include_role: {name: notifying}
    - include_role: {name: notifying}

- hosts: localhost
  gather_facts: false
  roles: [notifying, notifying, ./roles/notifying]

- name: An empty name is no name
  hosts: localhost
  gather_facts: false
  tasks:
    - include_vars: {file: vars/layered/a.yml, name: "{{ item }}"}
      loop: ["", null]
      register: loaded
    - debug: {msg: "{{ loaded.results | map(attribute='ansible_facts') }}"}
