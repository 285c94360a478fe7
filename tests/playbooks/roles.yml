- name: Roles run once for each set of parameters
  hosts: localhost
  gather_facts: false
  pre_tasks:
    - debug: {msg: "{{ [port, owner, from_base, from_worker is defined] }}"}
  roles:
    - base
    - base
    - {role: base, colour: red}
    - {role: base, vars: {colour: green}}
    - {name: service, colour: blue}
    - {role: twice, when: false}
    - twice
    - twice
  tasks:
    - debug: {msg: "{{ [port, owner, colour is defined, from_worker is defined] }}"}

- name: Included roles keep their variables to themselves
  hosts: localhost
  gather_facts: false
  tasks:
    - include_role: {name: service}
      vars: {colour: grey}
    - include_role: name=service
    - debug: {msg: "{{ port is defined }}"}
    - include_role: {name: worker}
      loop: [1, 2]
    - include_role: {name: worker, tasks_from: other, vars_from: other.yml, defaults_from: other}
    - include_role: {name: base, allow_duplicates: false}
    - include_role: {name: base, allow_duplicates: false}
    - include_role: {name: "{{ 'work' ~ 'er' }}", public: true, apply: {no_log: true}}
    - debug: {var: from_worker}

- name: An imported role is seen by the whole play
  hosts: localhost
  gather_facts: false
  tasks:
    - debug: {var: port}
    - import_role: {name: service}
      vars: {colour: pink}
    - import_role: {name: base}
      when: false
    - import_role: {name: worker, public: false}
    - debug: {msg: "{{ [port, colour is defined, from_worker is defined] }}"}
