- hosts: builder
  gather_facts: false
  tasks:
    - amazon.aws.s3_object: {bucket: shop, mode: put, object: built, src: ~/built.txt}
    - amazon.aws.s3_object: {src: shared.txt}
      environment: {SETTLE_UPSTREAM: s3_object}
      register: handed_back
    - assert:
        that: handed_back.src == playbook_dir ~ '/files/shared.txt'
