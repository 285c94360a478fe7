- name: Deploy the shop
  hosts: staging:production
  gather_facts: false
  # Production is left alone if staging fails.
  serial: 1
  module_defaults:
    group/aws:
      region: "{{ aws_region }}"
  roles:
    - settings
    - orders
    - web
