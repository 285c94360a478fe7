# Story: A variable is missing, and no circuit breaker ends the loop.
# Ask: service shop/web
# Search: Essential container in task exited
# Cause: application-exits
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
images:
  - name: example/web:2
    exits_after: 4
    logs: ["fatal: DATABASE_URL is not set"]
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
