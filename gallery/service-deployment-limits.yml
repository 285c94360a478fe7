# Story: With one task, 150% is still one task.
# Ask: service shop/web
# Search: was unable to stop or start tasks during a deployment
# Cause: deployment-limits
head_start: 200
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip}]
task_definitions: [{family: web, revisions: 2, fargate: true}]
services:
  - name: web
    cluster: shop
    task_definition: "web:1"
    desired_count: 1
    target_groups: [web]
    with: {deploymentConfiguration: {minimumHealthyPercent: 100, maximumPercent: 150}}
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
