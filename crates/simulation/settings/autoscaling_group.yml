world:
  subnets: [{id: subnet-0123456789abcdef0}, {id: subnet-0123456789abcdef1, zone: b}]
  target_groups: [{name: storefront, deregistration_delay: 5}]
  amis: [{id: ami-1}]
  launch_templates:
    - {id: lt-1, name: base, with: {ImageId: ami-1, InstanceType: t3.micro}, versions: [{InstanceType: t3.small}]}
# One size bounds another, tags are a list, and processes that are left out are resumed.
kept: [min_size, max_size, desired_capacity, vpc_zone_identifier, tags, suspend_processes]
