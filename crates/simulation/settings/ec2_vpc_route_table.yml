world:
  vpcs: [{id: vpc-0123456789abcdef0, gateways: [tgw-0123456789abcdef0, vgw-0123456789abcdef0]}]
  internet_gateways: [{id: igw-1, vpc: vpc-0123456789abcdef0}]
  subnets:
    - {id: subnet-0123456789abcdef0}
    - {id: subnet-1, cidr: 10.0.1.0/24}
    - {id: subnet-2, tags: {Name: shop-private-a}}
  route_tables: [{id: rtb-1, subnets: [subnet-1]}]
identity: [vpc_id, tags]
# Leaving it out removes the routes.
kept: [routes]
has_twins: true
