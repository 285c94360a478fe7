# From an empty account to a URL. `-e state=absent` takes it all down again.
- name: The shop's environment
  hosts: localhost
  gather_facts: false
  vars:
    state: present
    app: shop
    region: us-east-1
    domain: shop.example
    network: 10.20.0.0/16
    subnets:
      - {zone: a, cidr: 10.20.1.0/24}
      - {zone: b, cidr: 10.20.2.0/24}
    image: nginx:stable
    web_port: 80
    # The first run makes up a key, and keeps it in this file.
    api_key_file: "{{ playbook_dir }}/api-key"
  module_defaults:
    group/aws:
      region: "{{ region }}"
  tasks:
    - name: Bring it to its state
      ansible.builtin.include_tasks: "{{ state }}.yml"
