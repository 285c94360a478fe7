# Needs -e '{"image_builders": ["i-...", "i-...", "i-..."]}'; one of them is already stopping.
- hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the image builders
      amazon.aws.ec2_instance:
        instance_ids: "{{ image_builders }}"
        state: stopped
        wait: true
        region: us-east-1
        profile: "{{ aws_profile | default(omit) }}"
      tags: [imaging]
