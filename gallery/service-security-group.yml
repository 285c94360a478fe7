# Story: The container moved to port 8080, and its security group still admits only port 80.
# Ask: service shop/web
# Search: Request timed out
# Cause: security-group
head_start: 200
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip, health_check: {path: /health}}]
task_definitions: [{family: web, revisions: 2, fargate: true}]
services:
  - name: web
    cluster: shop
    task_definition: "web:2"
    desired_count: 2
    target_groups: [web]
    age: 0
security_groups:
  - {id: sg-0123456789abcdef0, name: web, ingress: [{port: 80, from: sg-0a1b0a1b0a1b0a1b0}]}
