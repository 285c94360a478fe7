world:
  target_groups: [{name: storefront, deregistration_delay: 4}]
identity: [target_id, target_group_name]
bystander: {target_id: i-0fedcba9876543210}
