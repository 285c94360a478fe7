# Upstream reads these things' tags with DescribeTags, where moto leaves them out, so few tasks have any.
- name: allocate in check mode
  check_mode: true
  amazon.aws.ec2_eip: &allocate
    {in_vpc: true, reuse_existing_ip_allowed: true, tag_name: Name, tag_value: spare}

- name: allocate
  amazon.aws.ec2_eip: {<<: *allocate, tags: {Name: spare}}

- name: allocate again
  amazon.aws.ec2_eip: *allocate

- name: associate
  amazon.aws.ec2_eip: &associate {in_vpc: true, device_id: "{{ instance }}", ip: "{{ ip }}"}

- name: find it by its device
  amazon.aws.ec2_eip: {in_vpc: true, device_id: "{{ instance }}", tags: {Name: bastion}}

- name: disassociate
  amazon.aws.ec2_eip: {<<: *associate, state: absent}

- name: release
  amazon.aws.ec2_eip: &release {in_vpc: true, ip: "{{ ip }}", state: absent}

- name: release again
  amazon.aws.ec2_eip: *release

- name: create a gateway in check mode
  check_mode: true
  amazon.aws.ec2_vpc_nat_gateway: &create
    subnet_id: "{{ subnet }}"
    if_exist_do_not_create: true
    wait: true

- name: create a gateway
  amazon.aws.ec2_vpc_nat_gateway: *create

- name: create a gateway again
  amazon.aws.ec2_vpc_nat_gateway: *create

- name: find a gateway by its address
  amazon.aws.ec2_vpc_nat_gateway:
    {subnet_id: "{{ old_subnet }}", allocation_id: "{{ old_address }}"}

- name: list gateways
  amazon.aws.ec2_vpc_nat_gateway_info: {filters: {subnet-id: "{{ old_subnet }}"}}

- name: delete a gateway
  amazon.aws.ec2_vpc_nat_gateway: &delete
    {nat_gateway_id: "{{ old_gateway }}", state: absent, wait: true, release_eip: true}

- name: delete a gateway again
  amazon.aws.ec2_vpc_nat_gateway: *delete
