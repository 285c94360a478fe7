# Story: A pipeline runs a database migration as a task, and it ends with an error.
# Ask: task shop/82a99781d1310a201665845a33b8fa3c
# Search: Essential container in task exited
# Cause: application-exits
head_start: 120
clusters: [{name: shop, instances: 1}]
task_definitions: [{family: migrate}]
images:
  - name: example/migrate:1
    exits_after: 20
    exit_code: 2
    logs: ["applying 0042_add_orders", "error: relation \"orders\" already exists"]
events:
  - {at: 0, call: RunTask, input: {cluster: shop, taskDefinition: migrate}}
