# Story: An ARM image pulls without complaint, and dies at its first instruction.
# Ask: service shop/web
# Search: exec format error
# Cause: wrong-architecture
# Also true: application-exits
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
    exits_after: 1
    exit_code: 255
    logs: ["exec /usr/local/bin/web: exec format error"]
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
