# run: -e flavour=plain
- hosts: localhost
  gather_facts: false
  vars_files: [vars/vaulted.yml, vars/inline.yml]
  vars:
    stage: test
    ports: [80, 443]
    users: [{name: a, keys_of: {ssh: [1, 2]}}, {name: b}]
  tasks:
    - name: Vaulted
      debug: {msg: "{{ [token, computed, password, password | length, lookup('file', 'vaulted.txt'), lookup('unvault', 'vaulted.txt'), 'files/vaulted.txt' is vaulted_file] }}"}
    - name: Files
      debug:
        msg:
          - "{{ [lookup('file', 'a.txt'), lookup('file', 'a.txt', 'b.txt'), lookup('file', 'a.txt', lstrip=true, rstrip=false), lookup('file', 'absent', errors='ignore'), q('file', 'absent', errors='ignore')] }}"
          - "{{ [q('fileglob', '?.txt') | sort, q('fileglob', 'vars/l*'), lookup('fileglob', '*.none'), q('fileglob', 'absent/*')] }}"
          - "{{ [lookup('first_found', ['absent', 'files/b.txt']), q('first_found', 'b.txt', skip=true), lookup('first_found', {'files': ['x', 'live.yml'], 'paths': ['y', 'vars']}), q('first_found', 'absent', skip=true)] }}"
          - "{{ [lookup('template', 'page.j2', template_vars={'title': 'T'}), lookup('template', 'header.j2'), lookup('template', 'value.j2'), lookup('template', 'plain.j2')] }}"
          - "{{ [lookup('dict', {'a': 1}), q('dict', {'a': 1, 'b': 2}), lookup('env', 'CORPUS_STAGE'), lookup('vars', 'stage'), vars['stage'], vars.ports] }}"
    - {debug: {var: item}, with_items: [[1, [2]], 3]}
    - {debug: {var: item}, with_list: [[1], 2]}
    - {debug: {var: item}, with_dict: {a: 1}}
    - {debug: {var: item}, with_indexed_items: "{{ ports }}"}
    - {debug: {var: item}, with_nested: [[a, [b, c]], "{{ ports }}"]}
    - {debug: {var: item}, with_cartesian: [[a], [1, 2]]}
    - {debug: {var: item}, with_together: [[a, b, c], "{{ ports }}"]}
    - {debug: {var: item}, with_flattened: [[a, [b]], "{{ ports }}"]}
    - {debug: {var: item}, with_subelements: ["{{ users }}", keys_of.ssh, {skip_missing: true}]}
    - {debug: {var: item}, with_sequence: start=4 end=0 stride=-2 format=web%02d}
    - {debug: {var: item}, with_sequence: [count=2, count=0, "2-6/3:%x"]}
    - {debug: {var: item}, with_random_choice: [same, same]}
    - {debug: {var: item}, with_file: [a.txt]}
    - {debug: {var: item}, with_fileglob: [b.*]}
    - {debug: {var: item}, with_inventory_hostnames: db}
    - {include_vars: "{{ item }}", with_first_found: ["{{ missing }}.yml", absent.yml, live.yml]}
    - {debug: {var: item}, with_first_found: [{files: [absent], skip: true}]}
    - debug: msg="a\tb \"c\""
    - {name: Cannot run, apt: {name: git}, when: false}
    - {name: Cannot run either, apt: {name: git}, become: true, when: flavour == 'rich'}
    - {name: Never selected, apt: {name: git}, tags: never}
