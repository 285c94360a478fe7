# Story: A new login rule also covers the path of the health check.
# Ask: task shop/5845a33b8fa3c95c5f15a3bee45914c5
# Search: Task failed ELB health checks
# Cause: health-check-status
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip, health_check: {path: /health}}]
task_definitions: [{family: web, fargate: true}]
services: [{name: web, cluster: shop, task_definition: web, target_groups: [web], age: 100}]
images: [{name: example/web:1, fails_target_health: 401}]
