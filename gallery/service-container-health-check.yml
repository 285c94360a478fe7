# Story: The check calls curl, which the new base image lacks.
# Ask: service shop/web
# Search: Task failed container health checks
# Cause: container-health-check
head_start: 900
clusters: [{name: shop}]
task_definitions: [{family: web, revisions: 2, fargate: true, health_check: true}]
services:
  - name: web
    cluster: shop
    task_definition: "web:1"
    desired_count: 2
    circuit_breaker: rollback
images:
  - name: example/web:2
    fails_container_health: true
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
