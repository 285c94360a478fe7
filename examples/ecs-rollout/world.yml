# A service that runs revision 1, in an account whose other callers use half of every rate limit.
clusters:
  - {name: shop, instances: 3}
target_groups:
  - {name: web}
task_definitions:
  - {family: web}
services:
  - {name: web, cluster: shop, task_definition: web, desired_count: 4, target_groups: [web]}
rate_limits:
  others: 0.5
