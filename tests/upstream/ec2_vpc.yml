- name: create a VPC in check mode
  check_mode: true
  amazon.aws.ec2_vpc_net: &vpc {name: shop, cidr_block: 10.0.0.0/16, tags: {CostCentre: A1}}

- name: create a VPC
  amazon.aws.ec2_vpc_net: *vpc

- name: create the VPC again
  amazon.aws.ec2_vpc_net: *vpc

- name: grow a VPC by its id
  amazon.aws.ec2_vpc_net:
    vpc_id: "{{ vpc }}"
    name: base
    cidr_block: [10.1.0.0/16, 10.2.0.0/16]
    dns_support: true
    dns_hostnames: true

- name: create a subnet
  amazon.aws.ec2_vpc_subnet: &subnet
    {vpc_id: "{{ vpc }}", cidr: 10.1.1.0/24, az: us-east-1a, map_public: true, tags: {Name: front}}

- name: create the subnet again
  amazon.aws.ec2_vpc_subnet: *subnet

- name: change the subnet
  amazon.aws.ec2_vpc_subnet: {vpc_id: "{{ vpc }}", cidr: 10.1.1.0/24, tags: {Name: back}}

- name: move the subnet to another zone
  amazon.aws.ec2_vpc_subnet: {vpc_id: "{{ vpc }}", cidr: 10.1.1.0/24, az: us-east-1b}

- name: create a gateway
  amazon.aws.ec2_vpc_igw: &gateway {vpc_id: "{{ vpc }}", tags: {Name: base}}

- name: create the gateway again
  amazon.aws.ec2_vpc_igw: *gateway

- name: describe gateways
  amazon.aws.ec2_vpc_igw_info: {filters: {attachment.vpc-id: "{{ vpc }}"}}

- name: create a table
  amazon.aws.ec2_vpc_route_table: &table
    vpc_id: "{{ vpc }}"
    tags: {Name: public}
    subnets: ["{{ subnet }}", back]
    routes: [{dest: 0.0.0.0/0, gateway_id: igw}, {dest: "::/0", gateway_id: igw}]

- name: create the table again
  amazon.aws.ec2_vpc_route_table: *table

- name: change the table
  amazon.aws.ec2_vpc_route_table:
    vpc_id: "{{ vpc }}"
    tags: {Name: public}
    subnets: [10.1.1.0/24]
    routes: [{dest: 192.168.0.0/16, gateway_id: igw}]

- name: describe tables
  amazon.aws.ec2_vpc_route_table_info: {filters: {"tag:Name": public}}

- name: delete the table
  amazon.aws.ec2_vpc_route_table: {vpc_id: "{{ vpc }}", tags: {Name: public}, state: absent}

- name: delete the gateway
  amazon.aws.ec2_vpc_igw: {vpc_id: "{{ vpc }}", state: absent}

- name: delete the subnet
  amazon.aws.ec2_vpc_subnet: {vpc_id: "{{ vpc }}", cidr: 10.1.1.0/24, state: absent}

- name: delete a VPC
  amazon.aws.ec2_vpc_net: {name: old, cidr_block: 10.9.0.0/16, state: absent}
