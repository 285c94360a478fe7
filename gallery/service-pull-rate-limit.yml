# Story: Every task pulls from Docker Hub anonymously, through one NAT address.
# Ask: service shop/web
# Search: toomanyrequests
# Cause: pull-rate-limit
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
      CannotPullContainerError: ref pull has been retried 5 time(s): failed to copy: httpReadSeeker:
      failed open: unexpected status code 429 Too Many Requests - Server message: toomanyrequests
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
