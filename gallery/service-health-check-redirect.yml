# Story: The application now sends plain HTTP to HTTPS, the health check included.
# Ask: service shop/web
# Search: Health checks failed with these codes: [301]
# Cause: health-check-status
head_start: 200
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
    fails_target_health: 301
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
