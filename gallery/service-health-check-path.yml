# Story: The new revision moved its health endpoint.
# Ask: service shop/web
# Search: Health checks failed with these codes: [404]
# Cause: health-check-status
head_start: 600
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip, health_check: {path: /health}}]
task_definitions: [{family: web, revisions: 2, fargate: true}]
services:
  - name: web
    cluster: shop
    task_definition: "web:1"
    desired_count: 2
    target_groups: [web]
    circuit_breaker: rollback
images:
  - name: example/web:2
    fails_target_health: 404
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
