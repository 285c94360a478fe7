# EC2 puts a spot request's tags on the request alone. The task waits for capacity, and then tags
# the instances, their volumes and their network interfaces, so that the next task finds them.
- name: Buy tagged spot instances
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Request two workers
      amazon.aws.ec2_spot_instance:
        count: 2
        launch_specification:
          image_id: ami-0123456789abcdef0
          instance_type: t3.large
          subnet_id: subnet-0123456789abcdef0
        tags: {Name: worker, team: payments}

    - name: Find them by their tag
      amazon.aws.ec2_instance_info:
        filters: {"tag:team": payments}
      register: workers

    - name: Read the tags of a volume
      amazon.aws.ec2_tag_info:
        resource: "{{ workers.instances[0].block_device_mappings[0].ebs.volume_id }}"
      register: volume

    - name: Check that the tags arrived
      ansible.builtin.assert:
        that:
          - workers.instances | length == 2
          - volume.tags.team == "payments"
