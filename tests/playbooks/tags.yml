# run:
# run: --tags deploy,debug --skip-tags slow
# run: -t untagged -t slow
# run: --tags tagged --skip-tags always
# run: --skip-tags all
- name: Tags
  hosts: localhost
  gather_facts: false
  roles:
    - {role: twice, tags: deploy}
  tasks:
    - {name: Untagged, debug: }
    - {name: Always, debug: , tags: always}
    - {name: Never, debug: , tags: [never, debug]}
    - {name: Two in one text, debug: , tags: "deploy, slow"}
    - tags: [deploy]
      block:
        - {name: Inherited, debug: }
        - include_tasks: parts/beside.yml
    - import_tasks: parts/beside.yml
      tags: deploy
    - include_tasks: parts/beside.yml
      tags: deploy
    - include_tasks: {file: parts/beside.yml, apply: {tags: debug}}
      tags: always

- name: A tagged play
  hosts: localhost
  gather_facts: false
  tags: debug
  tasks:
    - debug:
