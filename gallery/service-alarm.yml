# Story: Every task is healthy, but the error rate sets off an alarm.
# Ask: service shop/web
# Search: alarm
# Cause: alarm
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
    alarms: [web-errors]
images:
  - name: example/web:2
    sets_off_alarm: web-errors
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
