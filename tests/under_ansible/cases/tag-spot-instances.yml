# Needs -e image=ami-... -e subnet=subnet-... -e group=sg-...
- hosts: localhost
  connection: local
  any_errors_fatal: true
  gather_facts: false
  environment:
    BOTO_USE_ENDPOINT_HEURISTICS: True
  pre_tasks:
    - set_fact: {bid: 0.3}
  tasks:
    - name: Start a worker on spot capacity
      amazon.aws.ec2_spot_instance:
        aws_access_key: "{{ access_key | default(omit) }}"
        aws_secret_key: "{{ secret_key | default(omit) }}"
        spot_price: "{{bid}}"
        launch_specification:
          image_id: "{{image}}"
          instance_type: t3.large
          network_interfaces:
            - device_index: 0
              subnet_id: "{{subnet}}"
              groups: "{{group}}"
              associate_public_ip_address: true
        tags: {Name: worker, batch_id: "00417"}

    - amazon.aws.ec2_instance_info:
        filters: {"tag:batch_id": "00417"}
      register: workers

    - assert:
        that: workers.instances | length == 1
