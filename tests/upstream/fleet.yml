- name: template in check mode
  check_mode: true
  amazon.aws.ec2_launch_template: &template
    name: web
    image_id: "{{ ami }}"
    instance_type: t3.micro
    user_data: aGk=
    iam_instance_profile: worker
    tag_specifications: [{tags: {Name: web}}]
    metadata_options: {http_tokens: required}
    block_device_mappings: [{device_name: /dev/xvda, ebs: {volume_size: 30}}]

- name: template
  amazon.aws.ec2_launch_template: *template

- name: template again
  amazon.aws.ec2_launch_template: *template

# moto shows no tag that a template gets later, and launches no later version that has user data.
- name: new version
  amazon.aws.ec2_launch_template: {name: web, image_id: "{{ ami }}", instance_type: t3.small}

- name: template info
  amazon.aws.ec2_launch_template_info: {filters: {launch-template-name: web}}

# moto has no DisableMetricsCollection, which upstream calls unless metrics are on.
- name: group
  amazon.aws.autoscaling_group: &group
    name: web
    launch_template: {launch_template_name: web}
    min_size: 1
    max_size: 3
    vpc_zone_identifier: ["{{ subnet }}"]
    tags: [{Team: shop}, {Cost: web, propagate_at_launch: false}]
    metrics_collection: true
    metrics_list: [GroupMinSize]

- name: group again
  amazon.aws.autoscaling_group: *group

- name: change the group
  amazon.aws.autoscaling_group:
    <<: *group
    max_size: 4
    health_check_period: 20
    suspend_processes: [AZRebalance]
    target_group_arns: ["{{ target_group }}"]
    wait_for_instances: false

- name: group info
  amazon.aws.autoscaling_group_info: {name: we, tags: {Team: shop}}

- name: delete the group
  amazon.aws.autoscaling_group: {name: web, state: absent}

- name: delete a version
  amazon.aws.ec2_launch_template: {name: web, state: absent, versions_to_delete: [1]}

- name: delete the template
  amazon.aws.ec2_launch_template: {name: web, state: absent}

# moto cannot tag the snapshots of a new image.
- name: image
  amazon.aws.ec2_ami: {name: web-7, instance_id: "{{ instance }}", description: baked, wait: true}

- name: share an image
  amazon.aws.ec2_ami: &share {image_id: "{{ image }}", tags: {App: old}, launch_permissions: {group_names: [all]}}

- name: share it again
  amazon.aws.ec2_ami: *share

- name: deregister
  amazon.aws.ec2_ami: &deregister {image_id: "{{ image }}", state: absent, delete_snapshot: true}

- name: deregister again
  amazon.aws.ec2_ami: *deregister
