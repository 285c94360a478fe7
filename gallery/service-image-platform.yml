# Story: The image was built on an ARM laptop.
# Ask: service shop/web
# Search: does not contain descriptor matching platform
# Cause: image-platform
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
      CannotPullContainerError: pull image manifest has been retried 5 time(s): image Manifest does not
      contain descriptor matching platform 'linux/amd64'
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
