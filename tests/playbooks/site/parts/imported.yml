- hosts: localhost
  gather_facts: false
  collections: [acme.tools]
  vars: {given: by the play}
  tasks:
    - debug: {var: given}
    - import_role: {name: greeter}
