world:
  vpcs:
    - {id: vpc-0123456789abcdef0, cidr: 10.0.0.0/16}
    - {id: vpc-0123456789abcdef1, cidr: 10.1.0.0/16}
    - {id: vpc-0123456789abcdef2, cidr: 10.2.0.0/16}
identity: [peer_vpc_id, vpc_id]
bystander: {peer_vpc_id: vpc-0123456789abcdef2}
has_twins: true
