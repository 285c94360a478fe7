# Story: The server binds to localhost. Nothing in AWS shows that, so settle lists what to check and names no cause.
# Ask: service shop/web
# Search: due to (reason Health checks failed)
# Cause: none
head_start: 600
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip}]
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
    fails_target_health: refused
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
