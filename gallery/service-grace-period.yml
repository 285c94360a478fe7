# Story: The application takes longer to start than the grace period allows.
# Ask: service shop/web
# Search: failed the load balancer's health check
# Cause: grace-period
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
    with: {healthCheckGracePeriodSeconds: 30}
images:
  - name: example/web:2
    ready_after: 55
    logs: [Running migrations]
    logs_when_ready: ["Listening on :8080"]
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
