world:
  roles: [{name: storefront-task}]
identity: [policy_name, iam_type, iam_name]
bystander: {policy_name: neighbour}
