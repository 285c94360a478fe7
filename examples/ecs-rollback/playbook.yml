# Revision 2 fails its health check. The old tasks keep the counts right, and the circuit breaker
# brings the service back to a steady state on revision 1. The task fails, and says why.
- name: Deploy a broken revision
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Roll it out
      community.aws.ecs_service:
        state: present
        name: web
        cluster: shop
        task_definition: web:2
