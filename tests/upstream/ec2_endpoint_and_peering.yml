- name: create an endpoint in check mode
  check_mode: true
  amazon.aws.ec2_vpc_endpoint: &gateway
    vpc_id: "{{ vpc }}"
    service: com.amazonaws.us-east-1.s3
    route_table_ids: ["{{ table }}"]
    tags: {Name: buckets}
    policy: '{"Statement":[{"Effect":"Allow","Principal":"*","Action":"s3:GetObject","Resource":"*"}]}'

- name: create an endpoint
  amazon.aws.ec2_vpc_endpoint: *gateway

- name: create an endpoint again
  amazon.aws.ec2_vpc_endpoint: *gateway

- name: create an interface endpoint
  amazon.aws.ec2_vpc_endpoint:
    vpc_id: "{{ vpc }}"
    service: com.amazonaws.us-east-1.logs
    vpc_endpoint_type: Interface
    vpc_endpoint_subnets: ["{{ subnet }}"]
    vpc_endpoint_security_groups: ["{{ group }}"]

- name: list endpoints
  amazon.aws.ec2_vpc_endpoint_info: {vpc_endpoint_ids: ["{{ old_endpoint }}"]}

- name: delete an endpoint
  amazon.aws.ec2_vpc_endpoint: {vpc_endpoint_id: "{{ old_endpoint }}", state: absent}

- name: request a peering
  amazon.aws.ec2_vpc_peering: &request
    {vpc_id: "{{ vpc }}", peer_vpc_id: "{{ peer }}", tags: {Name: link}, wait: true}
  register: request

- name: request a peering again
  amazon.aws.ec2_vpc_peering: *request

- name: accept
  amazon.aws.ec2_vpc_peering: &accept
    {peering_id: "{{ request.peering_id }}", state: accept, wait: true}

- name: accept again
  amazon.aws.ec2_vpc_peering: *accept

- name: list peerings
  amazon.aws.ec2_vpc_peering_info: {peer_connection_ids: ["{{ request.peering_id }}"]}

- name: delete a peering
  amazon.aws.ec2_vpc_peering: &delete {peering_id: "{{ request.peering_id }}", state: absent}

- name: delete a peering again
  amazon.aws.ec2_vpc_peering: *delete
