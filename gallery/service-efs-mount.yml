# Story: The file system's security group does not admit the tasks.
# Ask: service shop/web
# Search: failed to invoke EFS utils commands
# Cause: efs-mount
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
      ResourceInitializationError: failed to invoke EFS utils commands to set up EFS volumes: stderr:
      mount.nfs4: Connection timed out : unsuccessful EFS utils command execution; code: 32
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
