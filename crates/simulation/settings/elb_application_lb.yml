world:
  vpcs: [{id: vpc-0123456789abcdef0}]
  internet_gateways: [{id: igw-0123456789abcdef0, vpc: vpc-0123456789abcdef0}]
  subnets: [{id: subnet-0123456789abcdef0}, {id: subnet-0123456789abcdef1, zone: b}]
  security_groups: [{id: sg-0123456789abcdef0, name: default}]
  certificates: [{domain: "*.example.com"}]
  target_groups: [{name: storefront, load_balancer: false}, {name: catalog, load_balancer: false}]
  load_balancer_provisioning: {takes: 4}
identity: [name]
bystander: {name: outlet, listeners: []}
