# Story: Tasks in bridge mode get dynamic ports, and their instance's security group admits only port 80.
# Ask: service shop/web
# Search: Request timed out
# Cause: security-group
head_start: 200
subnets: [{id: subnet-1, default: true}]
amis: [{id: ami-1}]
security_groups:
  - {id: sg-0123456789abcdef0, name: hosts, ingress: [{port: 80, from: sg-0a1b0a1b0a1b0a1b0}]}
instances: [{id: i-0123456789abcdef0, with: {SecurityGroupIds: [sg-0123456789abcdef0]}}]
clusters: [{name: shop, instances: 1, instance_ids: [i-0123456789abcdef0]}]
target_groups: [{name: web, health_check: {path: /health}}]
task_definitions: [{family: web}]
services:
  - {name: web, cluster: shop, task_definition: web, desired_count: 2, target_groups: [web], age: 0}
images: [{name: example/web:1, fails_target_health: timeout}]
