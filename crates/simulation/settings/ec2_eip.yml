world:
  subnets: [{id: subnet-1, vpc: vpc-1}]
  internet_gateways: [{id: igw-1, vpc: vpc-1}]
  amis: [{id: ami-1, name: bastion}]
  instances: [{id: i-0123456789abcdef0}, {id: i-0123456789abcdef1}]
  ec2_quotas: {addresses: 50}
identity: [device_id]
bystander: {device_id: i-0123456789abcdef1}
deleting: {release_on_disassociation: true}
has_twins: true
