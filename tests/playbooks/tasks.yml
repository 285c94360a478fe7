# run:
# run: --check --diff -v
- name: Modules and keywords
  hosts: localhost
  connection: local
  any_errors_fatal: true
  become: false
  collections: [amazon.aws]
  environment: {STAGE: "{{ stage }}", VERBOSE: true}
  vars: {stage: live, count: 2, ansible_python_interpreter: "{{ ansible_playbook_python }}"}
  post_tasks:
    - debug: {msg: last}
  pre_tasks:
    - debug: {msg: first}
  tasks:
    - name: Names are templates in {{ stage }}
      debug:
      register: greeting
    - ansible.builtin.debug: {var: greeting}
    - ansible.legacy.debug: {var: "count + 1"}
    - debug: {var: missing}
    - debug: {msg: quiet, verbosity: 1}
    - debug: {msg: "{{ omit }}"}
    - debug: {msg: ["{{ ansible_check_mode }}", "{{ ansible_diff_mode }}"]}
      check_mode: false
      diff: true

    - debug: msg="two words and {{ stage | replace('i', 'o') }}"
    - debug: msg={{ count + 1 }}
    - action: debug msg=spelled
    - local_action: {module: debug, msg: local}
    - debug:
      args: {msg: from args}
    - debug: {msg: direct}
      args: {msg: overridden}
      delegate_to: localhost
      run_once: true

    - set_fact: {text: "yes", number: "1", "{{ stage }}_url": "https://{{ stage }}", dropped: "{{ omit }}"}
    - set_fact: flag=true size=3 cacheable=yes
    - set_fact: {braces: "{{ '{' ~ '{ stage }' ~ '}' }}"}
    - debug: {msg: "{{ [text, number, live_url, dropped is defined, flag, size, braces] }}"}
    - debug: {msg: "{{ item }}"}
      loop: ["{{ braces }}"]

    - assert: {that: count == 2}
    - assert: {that: [true, "stage == 'live'"], success_msg: "{{ stage }}", quiet: true}
    - assert: {that: [count == 2, count == 3], fail_msg: "not {{ count }}"}
      ignore_errors: true
    - assert: {that: false, msg: [one, two]}
      ignore_errors: "{{ count == 2 }}"
    - fail:
      ignore_errors: yes
      register: broken
    - debug: {msg: "{{ [broken.msg, broken is failed, broken.changed] }}"}
    - pause: {seconds: 0}

    - debug:
      when: [count == 2, count == 3]
      register: passed_over
    - debug: {var: passed_over}
    - debug:
      when: "{{ count == 2 }}"
    - debug:
      when: stage == "{{ stage }}"
    - debug:
      when: "'a\\nb' | length == 3"
    - debug:
      when: >
        count == 2 and
        stage is match('\w+')
    - debug:
      when: stage
      ignore_errors: true
    - debug:
      when: missing
      ignore_errors: true

    - debug:
      changed_when: true
    - debug:
      register: judged
      changed_when: [judged.msg is defined, count == 2]
      failed_when: judged is changed
      ignore_errors: true
    - fail:
      failed_when: false
    - debug:
      failed_when: missing
      ignore_errors: true
    - debug:
      changed_when: missing
      ignore_errors: true
    - debug: {msg: "{{ missing }}"}
      failed_when: false
      ignore_errors: true

    - debug:
      register: polled
      until: polled.attempts == 3
      retries: 5
      delay: 0
    - debug:
      until: false
      retries: "{{ count }}"
      delay: 0
      ignore_errors: true
    - debug:
      until: false
      delay: 0
      ignore_errors: true
    - debug:
      until: false
      retries: 0
    - fail:
      retries: 1
      delay: 0
      ignore_errors: true
    - debug:
      retries: 1
    - set_fact: {tries: "{{ tries | default(0) + 1 }}"}
      until: tries == 2
      retries: 2
      delay: 0
      ignore_errors: true

    - debug: {msg: secret}
      no_log: true
      register: hidden
    - debug: {var: hidden}
    - debug: {msg: "{{ item }}"}
      loop: [secret]
      no_log: true

    - module_defaults:
        debug: {msg: outer}
        ansible.builtin.assert: {success_msg: outer, quiet: true}
        group/aws: {region: "{{ stage }}"}
      block:
        - debug:
        - debug: {msg: own}
        - debug: {msg: "{{ omit }}"}
        - assert: {that: true}
        - assert: {that: true}
          module_defaults:
            assert: {quiet: true}

    - meta: noop
    - meta: flush_handlers

- hosts: [localhost]
  gather_facts: false
  tasks:
    - debug: {msg: "{{ [text, stage is defined, greeting.msg] }}"}
    - meta: end_play
      when: false
    - block:
        - meta: end_play
      always:
        - debug: {msg: not reached}
    - fail:

- import_playbook: parts/playbook.yml
