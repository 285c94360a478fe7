# The sandbox's URL is given only in the tasks, so a printed command must carry it.
- hosts: localhost
  gather_facts: false
  environment:
    AWS_ENDPOINT_URL: "{{ url }}"
  tasks:
    - name: A rollback is a failure, with its cause
      settle.aws.wait:
        kind: service
        name: shop/broken
      register: broken
      ignore_errors: true

    - name: A deadline leaves the outcome open
      settle.aws.wait:
        kind: service
        cluster: shop
        name: [steady]
        state: deleted
        timeout: 1
      register: open
      ignore_errors: true

    - settle.aws.wait:
        kind: cluster
        name: shop
      register: cluster

    - ansible.builtin.copy:
        dest: "{{ results }}"
        content: "{{ {'broken': broken, 'open': open, 'cluster': cluster} | to_json }}"
