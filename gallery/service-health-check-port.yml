# Story: The target group checks port 80, and the container listens on 8080.
# Ask: service shop/web
# Search: Task failed ELB health checks
# Cause: health-check-port
head_start: 200
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip, health_check: {port: 80}}]
task_definitions: [{family: web, revisions: 2, fargate: true}]
services:
  - name: web
    cluster: shop
    task_definition: "web:2"
    desired_count: 2
    target_groups: [web]
    age: 0
