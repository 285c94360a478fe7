world:
  vpcs: [{id: vpc-0123456789abcdef0}, {id: vpc-2}]
identity: [vpc_id]
bystander: {vpc_id: vpc-2}
