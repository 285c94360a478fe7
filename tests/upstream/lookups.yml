- name: a VPC by filter
  amazon.aws.ec2_vpc_net_info: {filters: {"tag:CostCentre": A1}}

- name: a VPC by id
  check_mode: true
  amazon.aws.ec2_vpc_net_info: {vpc_ids: ["{{ vpc }}"]}

- name: subnets by filter
  amazon.aws.ec2_vpc_subnet_info: {filters: {vpc-id: "{{ vpc }}"}}

- name: a subnet that exists and one that does not
  amazon.aws.ec2_vpc_subnet_info: {subnet_ids: ["{{ subnet }}", subnet-00000000000000000]}

- name: a security group
  amazon.aws.ec2_group_info: {filters: {group_name: web}}

- name: the account's images
  amazon.aws.ec2_ami_info: {owners: [self], filters: {name: "web-*"}, describe_image_attributes: true}

- name: Amazon's images, oldest first
  amazon.aws.ec2_ami_info: {owner: "137112412989", filters: {name: "amzn-ami-*"}}

- name: an image that does not exist
  amazon.aws.ec2_ami_info: {image_ids: ami-00000000000000000}

- name: addresses
  amazon.aws.ec2_eip_info:

- name: regions
  amazon.aws.aws_region_info:

- name: zones
  amazon.aws.aws_az_info: {filters: {zone_name: [us-east-1a, us-east-1b]}}

- name: a role by name
  amazon.aws.iam_role_info: {name: task}

- name: roles by path
  amazon.aws.iam_role_info: {path_prefix: shop}

- name: a role that does not exist
  amazon.aws.iam_role_info: {name: other}

- name: every load balancer
  amazon.aws.elb_application_lb_info:

- name: a load balancer by name, bare
  amazon.aws.elb_application_lb_info:
    {names: [shop], include_attributes: false, include_listeners: false, include_listener_rules: false}

- name: a load balancer that does not exist
  amazon.aws.elb_application_lb_info: {names: [other]}

- name: assume a role
  amazon.aws.sts_assume_role:
    role_arn: arn:aws:iam::123456789012:role/shop/task
    role_session_name: release
    duration_seconds: 900

- name: null for the owners
  amazon.aws.ec2_ami_info: {owners: null, filters: {name: "web-*"}}

- name: null for the filters
  amazon.aws.ec2_security_group_info: {filters: null}
