- hosts: localhost
  gather_facts: false
  vars:
    key: "{{ lookup('env', 'CORPUS_FOLDER') }}/key"
  tasks:
    - community.crypto.openssh_keypair: "{{ item | combine({'path': key}) }}"
      loop:
        - {type: ed25519}
        - {type: ed25519}
        - {type: ed25519, comment: for the shop}
        - {type: ecdsa, regenerate: never}
        - {size: 1024}
      register: made
    - assert:
        that:
          - made.results[0].fingerprint == made.results[3].fingerprint != made.results[4].fingerprint
          - made.results[4].public_key == lookup('file', key ~ '.pub')
          - made.results[4].fingerprint in lookup('pipe', 'ssh-keygen -lf ' ~ key)
    - command: stat -c %a {{ key }} {{ key }}.pub
    - {openssh_keypair: {path: "{{ key }}", regenerate: fail}, ignore_errors: true}
    - openssh_keypair: {path: "{{ key }}", state: absent}
    - debug: {msg: "{{ query('fileglob', key ~ '*') }}"}
