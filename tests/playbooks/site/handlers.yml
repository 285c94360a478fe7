# run:
# run: --start-at-task "Sec*" --tags wanted
- hosts: db
  gather_facts: false
  force_handlers: true
  vars: {service: shop}
  pre_tasks:
    - {name: First, debug: , changed_when: true, notify: early}
  roles: [notifier, acme.tools.greeter]
  tasks:
    - {name: Second, debug: , changed_when: "inventory_hostname == 'db-a'", notify: [late, restart shop, early], tags: wanted}
    - {name: Unchanged, debug: , notify: never}
    - meta: flush_handlers
    - notify: topic
      block:
        - {debug: , changed_when: item, loop: [false, true]}
    - include_role: {name: late}
    - {debug: , changed_when: true, notify: "late : from an include"}
  post_tasks:
    - {debug: , changed_when: true, notify: included}
    - {fail: , when: "inventory_hostname == 'db-b'"}
  handlers:
    - {name: early, debug: {msg: early}, changed_when: true, notify: chained}
    - {name: "restart {{ service }}", debug: {msg: restart}, listen: topic}
    - {name: late, debug: {msg: late}}
    - {name: chained, debug: {msg: chained}, listen: [topic, other]}
    - {name: never, fail: }
    - {name: included, include_tasks: parts/odd.yml}

- import_playbook: parts/imported.yml
  vars: {given: by the import}
  tags: wanted
