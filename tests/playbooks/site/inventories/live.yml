all:
  vars: {ansible_connection: local, stage: live}
  hosts:
    alone:
  children:
    web:
      hosts:
        web[01:02].example.com: {port: 443}
        canary: {ansible_host: 127.0.0.1}
      vars: {level: web, ansible_group_priority: 5}
    db:
      hosts: {db-a: , canary: }
    zone:
      hosts: canary
      vars: {level: zone}
    app:
      children: {web: , db: }
