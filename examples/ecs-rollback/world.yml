clusters:
  - {name: shop, instances: 3}
target_groups:
  - {name: web, deregistration_delay: 10, health_check: {path: /ready}}
task_definitions:
  - {family: web, revisions: 2}
services:
  - {name: web, cluster: shop, task_definition: "web:1", desired_count: 4, target_groups: [web], circuit_breaker: rollback}
images:
  - name: example/web:2
    fails_target_health: 503
    logs: ["listening on :8080", "GET /ready 503: the database has no table `carts`"]
