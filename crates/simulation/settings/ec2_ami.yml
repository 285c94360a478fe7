world:
  subnets: [{id: subnet-1}]
  amis: [{id: ami-1, copies_take: 10}]
  instances: [{id: i-0123456789abcdef0}]
kept: [instance_id]
