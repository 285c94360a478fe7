# Story: Old tasks hold the fixed host port on every instance, and none may stop first.
# Ask: service shop/web
# Search: is already using a port required by your task
# Cause: port-in-use
head_start: 200
clusters: [{name: shop, instances: 2}]
target_groups: [{name: web}]
task_definitions: [{family: web, revisions: 2, host_port: 80}]
services:
  - name: web
    cluster: shop
    task_definition: "web:1"
    desired_count: 2
    target_groups: [web]
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
