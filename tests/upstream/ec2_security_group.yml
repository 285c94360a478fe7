- name: create in check mode
  check_mode: true
  amazon.aws.ec2_security_group: &create
    name: web
    description: Web servers
    vpc_id: "{{ vpc }}"
    tags: {Name: web, tierLevel: 1}
    rules:
      - {ports: [443, 8000-8100], cidr_ip: [10.1.2.3/16, 192.0.2.0/24], rule_desc: office}
      - {proto: udp, from_port: 53, to_port: 53, cidr_ipv6: "2001:db8::/32"}
      - {proto: icmp, icmp_type: 3, icmp_code: 4, group_id: "{{ balancer }}"}
      - {proto: all, group_name: web}

- name: create
  amazon.aws.ec2_security_group: *create

- name: create again
  amazon.aws.ec2_group: *create

- name: change the rules
  amazon.aws.ec2_security_group:
    name: web
    description: Another description
    vpc_id: "{{ vpc }}"
    rules:
      - {ports: 443, cidr_ip: 192.0.2.0/24, rule_desc: office}
      - {ports: 22, group_name: bastion, group_desc: The way in}
    rules_egress:
      - {ports: 5432, group_name: balancer}

- name: leave the rules out
  amazon.aws.ec2_security_group: {name: web, description: Web servers, vpc_id: "{{ vpc }}"}

- name: name a group that does not exist
  amazon.aws.ec2_security_group:
    name: balancer
    description: Load balancers
    vpc_id: "{{ vpc }}"
    rules: [{ports: 22, group_name: nobody}]

- name: create in the default VPC
  amazon.aws.ec2_security_group: {name: plain, description: Plain, rules_egress: []}

- name: delete
  amazon.aws.ec2_security_group: &delete {name: web, vpc_id: "{{ vpc }}", state: absent}

- name: delete again
  amazon.aws.ec2_security_group: *delete
