# run:
# run: --limit localhost,canary,@files/limit.txt
- hosts: localhost
  gather_facts: false
  tasks:
    - debug: {msg: "{{ query('inventory_hostnames', item) }}"}
      loop: ["web[0-1]", "web[1:0]", "web[+1]", "web\ndb", "web\tdb", "canary:22", "~.*[.-]"]
    - debug: {var: hostvars.alone.joined}
    - command: printf 'a\034b\nc'
    - add_host: {name: far, groups: distant}
    - add_host: {name: named, groups: distant, ansible_host: named.example.com}

- hosts: distant:canary:db
  gather_facts: false
  tasks:
    - {debug: {msg: "{{ [ansible_host, ansible_connection] }}"}, delegate_to: localhost}
    - {debug: {msg: "{{ [ansible_host, ansible_connection] }}"}, delegate_to: named}

- name: A failed handler is the last, even when handlers are forced
  hosts: canary:db
  gather_facts: false
  force_handlers: true
  tasks:
    - {debug: {msg: changed}, changed_when: true, notify: [Fails, Follows]}
  handlers:
    - {name: Fails, fail: , when: inventory_hostname == 'canary'}
    - {name: Follows, debug: {msg: follows}}
