world:
  subnets: [{id: subnet-0123456789abcdef0}, {id: subnet-0123456789abcdef1, zone: b}]
  security_groups: [{id: sg-0123456789abcdef0, name: default}]
identity: [service, vpc_id, vpc_endpoint_type]
bystander: {service: com.amazonaws.us-east-1.sqs}
has_twins: true
