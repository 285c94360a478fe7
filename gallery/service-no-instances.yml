# Story: The service was meant for Fargate, and names no launch type.
# Ask: service shop/web
# Search: No Container Instances were found in your cluster
# Cause: no-instances
head_start: 200
clusters: [{name: shop}]
target_groups: [{name: web}]
task_definitions: [{family: web, revisions: 2}]
services:
  - name: web
    cluster: shop
    task_definition: "web:2"
    desired_count: 2
    target_groups: [web]
    age: 0
