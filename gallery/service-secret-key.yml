# Story: The new revision reads a key that nobody added to the secret.
# Ask: service shop/web
# Search: did not contain json key
# Cause: secret-key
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
      ResourceInitializationError: unable to pull secrets or registry auth: execution resource retrieval
      failed: unable to retrieve secret from asm: service call has been retried 1 time(s): retrieved
      secret from Secrets Manager did not contain json key replica_url
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
