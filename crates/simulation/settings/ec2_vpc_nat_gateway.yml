world:
  subnets: [{id: subnet-0123456789abcdef0, vpc: vpc-1}, {id: subnet-0123456789abcdef1, vpc: vpc-1, zone: b}]
  internet_gateways: [{id: igw-1, vpc: vpc-1}]
  ec2_quotas: {addresses: 50}
identity: [subnet_id, if_exist_do_not_create]
bystander: {subnet_id: subnet-0123456789abcdef1}
deleting: {release_eip: true}
has_twins: true
