# Story: The instance has no room for a new task beside the old ones.
# Ask: service shop/web
# Search: has insufficient memory available
# Cause: no-memory
head_start: 200
clusters: [{name: shop, instances: 1, memory: 1200}]
target_groups: [{name: web}]
task_definitions: [{family: web, revisions: 2}]
services:
  - name: web
    cluster: shop
    task_definition: "web:1"
    desired_count: 2
    target_groups: [web]
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
