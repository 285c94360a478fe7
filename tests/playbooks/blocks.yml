- name: Blocks
  hosts: localhost
  gather_facts: false
  tasks:
    - block:
        - debug: {msg: body}
      rescue:
        - debug: {msg: not reached}
      always:
        - debug: {msg: always}

    - block:
        - name: Breaks
          fail: {msg: cause}
          changed_when: true
        - debug: {msg: not reached}
      rescue:
        - debug: {msg: "{{ [ansible_failed_task.name, ansible_failed_task.action, ansible_failed_result.msg] }}"}

    - block:
        - block:
            - fail: {msg: inner}
          always:
            - debug: {msg: inner always}
        - debug: {msg: not reached}
      rescue:
        - debug: {msg: "{{ [ansible_failed_task.name, ansible_failed_result.msg] }}"}

    - block:
        - block:
            - debug: {msg: "{{ missing }}"}
          rescue:
            - fail: {msg: the rescue failed}
          always:
            - debug: {msg: still}
      rescue:
        - debug: {msg: "{{ ansible_failed_result.msg }}"}

    - name: The condition is tested again for each task
      when: finished is not defined
      block:
        - set_fact: {finished: true}
        - debug: {msg: not reached}

    - ignore_errors: true
      vars: {level: outer}
      block:
        - fail: {msg: "{{ level }}"}
        - vars: {level: inner}
          block:
            - fail: {msg: "{{ level }}"}
              ignore_errors: "{{ omit }}"
            - fail:
              ignore_errors: false
          rescue:
            - debug: {msg: "{{ level }}"}

    - block:
        - include_tasks: parts/fails.yml
      rescue:
        - debug: {msg: rescued from an include}

    - block:
        - fail: {msg: final}
      always:
        - debug: {msg: cleaning up}
    - debug: {msg: not reached}

- name: Never starts
  hosts: localhost
  gather_facts: false
  tasks:
    - debug:
