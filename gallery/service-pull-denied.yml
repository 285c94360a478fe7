# Story: The ECR policy went on the task role, and not on the execution role.
# Ask: service shop/web
# Search: unable to retrieve ecr registry auth
# Cause: pull-denied
head_start: 600
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip}]
task_definitions: [{family: web, revisions: 2, fargate: true, with: {executionRoleArn: "arn:aws:iam::123456789012:role/web-execution"}}]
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
      failed: unable to retrieve ecr registry auth: service call has been retried 1 time(s):
      AccessDeniedException: User: arn:aws:sts::123456789012:assumed-role/web-execution/1 is not
      authorized to perform: ecr:GetAuthorizationToken
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: "web:2"}}
