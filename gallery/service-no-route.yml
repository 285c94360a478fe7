# Story: A new service sits in a private subnet with no NAT gateway.
# Ask: service shop/web
# Search: i/o timeout
# Cause: no-route
head_start: 90
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip}]
task_definitions: [{family: web, revisions: 2, fargate: true}]
services:
  - name: web
    cluster: shop
    task_definition: "web:2"
    desired_count: 2
    target_groups: [web]
    age: 0
images:
  - name: example/web:2
    cannot_start: >-
      ResourceInitializationError: unable to pull secrets or registry auth: The task cannot pull registry
      auth from Amazon ECR: There is a connection issue between the task and Amazon ECR. RequestError:
      send request failed caused by: dial tcp 203.0.113.7:443: i/o timeout
