- name: launch in check mode
  check_mode: true
  amazon.aws.ec2_instance: &web
    name: web
    image_id: "{{ image }}"
    instance_type: t3.micro
    vpc_subnet_id: "{{ subnet }}"
    security_group: web
    user_data: "#!/bin/sh"
    termination_protection: false
    metadata_options: {http_tokens: required}
    volumes: [{device_name: /dev/sdb, ebs: {volume_size: "20", volume_type: gp3}}]
    tags: {shard: 12, Team.Name: shop}

- name: launch
  amazon.aws.ec2_instance: *web

- name: launch again
  amazon.aws.ec2_instance: *web

- name: change tags, protection and profile
  amazon.aws.ec2_instance:
    <<: *web
    tags: {shard: 13}
    termination_protection: true
    source_dest_check: false
    iam_instance_profile: worker

- name: describe
  amazon.aws.ec2_instance_info:
    filters: {"tag:Name": web}
    include_attributes: [userData, disableApiTermination, groupSet]

- name: terminate while protected
  amazon.aws.ec2_instance: {name: web, vpc_subnet_id: "{{ subnet }}", state: absent}

- name: stop and change the type
  amazon.aws.ec2_instance: {<<: *web, state: stopped, instance_type: t3.large}

- name: start
  amazon.aws.ec2_instance: {name: web, vpc_subnet_id: "{{ subnet }}", state: started}

# Replacing a profile is left out: moto accepts it, and goes on describing the old one.
- name: restart
  amazon.aws.ec2_instance: {name: web, vpc_subnet_id: "{{ subnet }}", state: rebooted}

- name: terminate in check mode
  check_mode: true
  amazon.aws.ec2_instance: &gone {name: web, vpc_subnet_id: "{{ subnet }}", state: absent}

- name: terminate
  amazon.aws.ec2_instance: *gone

- name: terminate again
  amazon.aws.ec2_instance: *gone

- name: launch two in the default subnet without waiting
  amazon.aws.ec2_instance: &pool
    name: pool
    image_id: "{{ image }}"
    instance_type: t3.micro
    exact_count: 2
    wait: false

- name: scale down
  amazon.aws.ec2_instance: {<<: *pool, exact_count: 1, wait: true}

# moto ignores `termination_protection` at launch.
- name: launch with protection
  amazon.aws.ec2_instance: &vault
    name: vault
    image_id: "{{ image }}"
    instance_type: t3.micro
    vpc_subnet_id: "{{ subnet }}"
    user_data: "#!/bin/sh"
    termination_protection: true

- name: describe the protection
  amazon.aws.ec2_instance_info: &vault_info
    filters: {"tag:Name": vault}
    include_attributes: [userData, disableApiTermination]

- name: stop with empty user data
  amazon.aws.ec2_instance: {<<: *vault, state: stopped, user_data: ""}

- name: describe the user data
  amazon.aws.ec2_instance_info: *vault_info

- name: stop what does not exist
  amazon.aws.ec2_instance: {name: other, image_id: "{{ image }}", instance_type: t3.micro, state: stopped, wait: false}
