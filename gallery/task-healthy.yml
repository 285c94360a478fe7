# Story: It runs, and its load balancer takes it.
# Ask: task shop/5845a33b8fa3c95c5f15a3bee45914c5
# Search: none
# Cause: none
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip}]
task_definitions: [{family: web, fargate: true}]
services: [{name: web, cluster: shop, task_definition: web, target_groups: [web]}]
