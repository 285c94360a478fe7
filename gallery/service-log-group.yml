# Story: The log group was renamed in the task definition, and never created.
# Ask: service shop/web
# Search: failed to validate logger args
# Cause: log-group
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
    cannot_start: >-
      ResourceInitializationError: failed to validate logger args: create stream has been retried 1 times:
      failed to create Cloudwatch log stream: ResourceNotFoundException: The specified log group does not
      exist.
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
