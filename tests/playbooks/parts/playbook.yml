- name: Imported
  hosts: localhost
  gather_facts: false
  tasks:
    - debug: {msg: "{{ playbook_dir | basename }}"}
    - meta: end_host
    - fail:
