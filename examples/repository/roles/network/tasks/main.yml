- name: Find the private subnets
  amazon.aws.ec2_vpc_subnet_info:
    filters:
      "tag:stage": "{{ stage }}"
      "tag:tier": private
  register: network_subnets
  failed_when: network_subnets.subnets | default([]) | length == 0

- name: Find the security group
  amazon.aws.ec2_security_group_info:
    filters:
      group-name: "{{ prefix }}-web"
      vpc-id: "{{ network_subnets.subnets[0].vpc_id }}"
  register: network_groups
  failed_when: network_groups.security_groups | default([]) | length != 1

- name: Keep their ids
  ansible.builtin.set_fact:
    subnet_ids: "{{ network_subnets.subnets | map(attribute='id') | sort }}"
    security_group_id: "{{ network_groups.security_groups[0].group_id }}"
