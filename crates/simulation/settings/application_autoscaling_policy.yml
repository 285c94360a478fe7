world:
  clusters: [{name: shop}]
  task_definitions: [{family: web, fargate: true}]
  services: [{name: web, cluster: shop, task_definition: web, desired_count: 2}]
identity: [policy_name, service_namespace, resource_id, scalable_dimension, policy_type]
bystander: {policy_name: bystander}
kept: [minimum_tasks, maximum_tasks]
