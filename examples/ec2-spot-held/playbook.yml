# There is capacity for one of the two. At the deadline the task cancels the other request, and
# fails with its status and the id of the instance that is billing.
- name: Run out of spot capacity
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Request two workers
      amazon.aws.ec2_spot_instance:
        count: 2
        wait_timeout: 60
        launch_specification:
          image_id: ami-0123456789abcdef0
          instance_type: t3.large
          subnet_id: subnet-0123456789abcdef0
        tags: {Name: worker}
