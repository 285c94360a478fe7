world:
  vpcs: [{id: vpc-0123456789abcdef0}]
  subnets: [{id: subnet-0123456789abcdef0}, {id: subnet-0123456789abcdef1, zone: b}]
  certificates: [{domain: "*.example.com"}]
  target_groups: [{name: feed, protocol: TCP, load_balancer: false}]
  load_balancer_provisioning: {takes: 4}
identity: [name]
bystander: {name: outlet, listeners: []}
kept: [scheme]
