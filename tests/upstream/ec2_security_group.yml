- name: create in check mode
  check_mode: true
  amazon.aws.ec2_security_group: &create
    name: web
    description: Web servers
    vpc_id: "{{ vpc }}"
    tags: {Name: web, tierLevel: 1}
    # Upstream adds several rules in a random order, which moto keeps, so each task adds one.
    rules:
      - ports: 8000-8100
        cidr_ip: 10.1.2.3/16
        cidr_ipv6: "2001:db8::/32"
        group_name: web
        rule_desc: office

- name: create
  amazon.aws.ec2_security_group: *create

- name: create again
  amazon.aws.ec2_group: *create

- name: add a rule
  amazon.aws.ec2_security_group:
    <<: *create
    purge_rules: false
    rules: [{proto: icmp, icmp_type: 3, icmp_code: 4, group_id: "{{ balancer }}"}]

- name: change the rules
  amazon.aws.ec2_security_group:
    name: web
    description: Another description
    vpc_id: "{{ vpc }}"
    rules:
      - {ports: 22, group_name: bastion, group_desc: The way in}
    rules_egress:
      - {proto: all, group_name: balancer}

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
