- name: Includes and imports
  hosts: localhost
  gather_facts: false
  vars: {part: shows, stage: live}
  tasks:
    - name: An import's condition applies to each of its tasks
      import_tasks: parts/{{ part }}.yml
      vars: {given: imported}
      when: visited is not defined
    - set_fact: {visited: false}
    - name: An include's condition is tested once
      include_tasks: parts/shows.yml
      when: not visited
    - include_tasks: {file: "parts/{{ item }}.yml"}
      loop: [shows, beside, empty]
      when: item != 'beside'
      vars: {given: "item {{ item }}"}
    - include_tasks: parts/shows.yml
      when: false
    - include_tasks: parts/empty.yml
    - include_tasks: parts/again.yml
    - include_tasks:
        file: parts/fails.yml
        apply: {ignore_errors: true}
    - block:
        - name: An include's keywords stay with it
          include_tasks: parts/fails.yml
          ignore_errors: true
      rescue:
        - debug: {msg: rescued}
    - name: A block's keywords pass through an include
      ignore_errors: true
      block:
        - include_tasks: parts/fails.yml

    - set_fact: {chosen: beside}
    - include_tasks: parts/{{ chosen }}.yml
    - include_vars: "{{ stage }}.yml"
    - include_vars: {file: vars/live.yml, name: settings}
    - include_vars: sizes.json
    - debug: {msg: ["{{ address }}", "{{ settings }}", "{{ sizes }}"]}
    - debug: {msg: "{{ address }}"}
      vars: {stage: changed}

- name: Folders of variables
  hosts: localhost
  gather_facts: false
  ignore_errors: true
  tasks:
    - include_vars: {dir: vars/layered, name: all, ignore_unknown_extensions: true}
    - include_vars: {dir: vars/layered/, name: top, depth: 1, ignore_files: [txt]}
    - include_vars: {dir: vars/layered, name: some, files_matching: ^a, ignore_files: yaml}
    - include_vars: {dir: vars/layered, name: notes, extensions: [txt], ignore_unknown_extensions: true}
    - include_vars: dir=vars/layered/inner
    - debug: {msg: "{{ [all, top, some, notes, which] }}"}
    - {include_vars: absent.yml, when: "'/absent' is file"}
