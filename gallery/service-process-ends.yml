# Story: The server puts itself in the background, so the container's command ends.
# Ask: service shop/web
# Search: exit code 0
# Cause: process-ends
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
    exits_after: 2
    exit_code: 0
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
