- name: describe none
  amazon.aws.ec2_spot_instance_info:
    filters: {state: failed}

- name: request in check mode
  check_mode: true
  amazon.aws.ec2_spot_instance: &request
    spot_price: 0.3
    launch_specification:
      image_id: "{{ image }}"
      instance_type: t3.large
      subnet_id: "{{ subnet }}"
      security_group_ids: "{{ group }}"
      monitoring: {enabled: true}

- name: request
  amazon.aws.ec2_spot_instance: *request

- name: request with tags
  amazon.aws.ec2_spot_instance: {<<: *request, tags: {camelCase: "00417"}}

- name: describe
  amazon.aws.ec2_spot_instance_info:
    filters: {state: active}

- name: describe the tagged instances
  amazon.aws.ec2_instance_info:
    filters: {"tag:camelCase": "00417"}

- name: cancel and terminate
  amazon.aws.ec2_spot_instance:
    state: absent
    spot_instance_request_ids: ["{{ request }}"]
    terminate_instances: true
