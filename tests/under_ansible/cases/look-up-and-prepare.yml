- hosts: localhost
  gather_facts: false
  module_defaults:
    group/aws: {region: us-east-1}
  tasks:
    - community.aws.sts_assume_role:
        role_arn: arn:aws:iam::123456789012:role/cdk-hnb659fds-lookup-role-123456789012-us-east-1
        role_session_name: release
      register: assumed
      no_log: true

    - ec2_vpc_net_facts:
        filters: {is-default: true}
        aws_access_key: "{{ assumed.sts_creds.access_key }}"
        aws_secret_key: "{{ assumed.sts_creds.secret_key }}"
        security_token: "{{ assumed.sts_creds.session_token }}"
      register: network

    - amazon.aws.ec2_vpc_subnet_info:
        filters: {vpc-id: "{{ network.vpcs[0].id }}"}
      register: subnets

    - ec2_group_info:
        filters: {group_name: default}
      register: firewall

    - ec2_ami_info:
        owners: amazon
        filters: {name: "al2023-ami-2023.*-x86_64"}
      register: found

    - ansible.builtin.assert:
        that:
          - subnets.subnets | map(attribute='availability_zone') | list == ['us-east-1a', 'us-east-1b']
          - firewall.security_groups[0].vpc_id == network.vpcs[0].vpc_id
          - (found.images | last).image_owner_alias == 'amazon'

    - cloudwatchlogs_log_group: {log_group_name: /ecs/storefront, retention: 30}

    - ec2_key: {name: deploy, file_name: "{{ key_file }}"}
