# run:
# run: -i inventories/live.yml --limit web,!web02*,localhost --forks 1
- name: What each host sees
  hosts: all
  gather_facts: false
  vars_files: ["vars/{{ stage }}.yml"]
  tasks:
    - debug:
        msg:
          - "{{ [inventory_hostname, inventory_hostname_short, group_names, inventory_dir | basename, inventory_file | basename, ansible_host, ansible_connection] }}"
          - "{{ [level | d, shared, outer | d, size, port | d, ratio | d, account | d, on | d, off | d, words | d, list | d, quoted | d, pairs | d, greeting | d] }}"
    - set_fact: {own: "{{ inventory_hostname | upper }}"}
    - name: Once, for all
      set_fact: {first: "{{ inventory_hostname }}"}
      run_once: true
      register: chosen
    - debug: {msg: "{{ [first, chosen.ansible_facts] }}"}
      throttle: 1
    - run_once: true
      debug:
        msg:
          - "{{ [groups, ansible_play_hosts, ansible_play_batch, ansible_limit | d, hostvars | list] }}"
          - "{{ ansible_play_hosts_all | map('extract', hostvars, 'own') }}"
          - "{{ [hostvars.canary.level, hostvars['canary'].get('absent', 1), 'own' in hostvars.canary, hostvars.localhost.shared, hostvars.canary.size is defined] }}"
    - debug: {msg: "{{ query('inventory_hostnames', item) }}"}
      run_once: true
      loop: ["app:&web", "all:!app", "web[0]", "web[1:]", "app[-1]", "~db-.", "*.com", "db,alone", "!web"]

- name: Failures part the hosts
  hosts: web
  gather_facts: false
  tasks:
    - block:
        - {fail: , when: inventory_hostname == 'canary'}
        - debug: {msg: body}
      rescue:
        - debug: {msg: rescue}
      always:
        - debug: {msg: always}
    - include_tasks: {file: "parts/{{ 'odd' if inventory_hostname == 'canary' else 'even' }}.yml"}
    - {meta: end_host, when: "inventory_hostname.startswith('web02')"}
    - {fail: , when: inventory_hostname == 'canary'}
    - debug: {var: ansible_play_hosts}

- name: In batches
  hosts: [app]
  serial: [1, 50%]
  strategy: linear
  gather_facts: false
  tasks:
    - {debug: {var: ansible_play_batch}, run_once: true}
    - meta: end_batch
    - fail:

- hosts: nobody
  become: true
  tasks:
    - apt: {name: git}

- hosts: localhost
  gather_facts: false
  tasks:
    - add_host: {name: "{{ item }}", groups: "added,web", colour: red, ansible_connection: local}
      loop: [new, new]
    - set_stats: {data: {count: 1}}

- hosts: added
  gather_facts: false
  remote_user: nobody
  become_user: nobody
  become_method: sudo
  become_exe: sudo
  become_flags: -H
  ignore_unreachable: true
  tasks:
    - debug: {msg: "{{ [colour, level, group_names] }}"}
    - meta: end_play
    - fail:

- name: A fatal failure costs the other hosts their later plays
  hosts: db
  gather_facts: false
  tasks:
    - block:
        - {fail: , when: inventory_hostname == 'db-a', any_errors_fatal: true}
        - debug: {msg: never}
      rescue:
        - debug: {msg: all are rescued}

- hosts: db
  gather_facts: false
  tasks:
    - debug:
