# run: -e ansible_stage=live
- hosts: localhost
  gather_facts: false
  vars_files: [not-there.yml]
  vars:
    folder: "{{ lookup('env', 'CORPUS_FOLDER') }}"
    ansible_project: shop
    ansible_user: deployer
    ansible_remote_tmp: "{{ folder }}/tmp"
    ansible_admin_users: [root, other, guarded]
    ansible_become_exe: "{{ playbook_dir }}/files/elevate"
  tasks:
    - name: A playbook's own variables may start with ansible_
      debug:
        msg: "{{ [ansible_project, ansible_stage, ansible_user, ansible_nothing | default(0), ansible_version.minor] }}"
    - name: Any space is a space inside a tag, and itself outside
      debug: {msg: "a\u00a0{{\u00a0ansible_project\u2003|\u00a0\u00a0upper ~ '\u00a0'\u00a0}}{%\u00a0if 1\u3000%}b{% endif %}"}
      when: "ansible_stage\u00a0== 'live'"
    - {import_tasks: parts/odd.yml, register: unset, changed_when: false, until: true, retries: 1, delay: 0, when: false}
    - {import_role: {name: notifier, tasks_from: "{{ none_given | default(omit) }}"}, register: unset, when: false}
    - {meta: noop, register: unset}
    - debug: {msg: "{{ unset is defined }}"}

    - {name: Without a terminal a prompt goes on, pause: {prompt: Sure, echo: false}}

    - setup: {gather_subset: min}
    - name: Facts
      debug:
        msg:
          - "{{ [ansible_hostname, ansible_nodename, ansible_fqdn, ansible_domain, ansible_facts.hostname] }}"
          - "{{ [ansible_system, ansible_kernel, ansible_kernel_version, ansible_machine, ansible_architecture, ansible_userspace_bits] }}"
          - "{{ [ansible_user_id, ansible_user_uid, ansible_user_gid, ansible_user_gecos, ansible_user_dir, ansible_user_shell] }}"
          - "{{ [ansible_real_user_id, ansible_effective_user_id, ansible_real_group_id, ansible_effective_group_id] }}"
          - "{{ [ansible_distribution, ansible_facts['os_family'], ansible_distribution_version, ansible_distribution_major_version, ansible_distribution_release] }}"

    - name: Commands as lookups
      debug:
        msg: "{{ [lookup('pipe', 'echo a; echo \" b \"'), lookup('pipe', 'pwd', 'echo $CORPUS_STAGE'), query('lines', 'echo 1; echo 2'), lookup('pipe', 'false', errors='ignore')] }}"
    - {debug: {msg: "{{ lookup('pipe', 'exit 3') }}"}, ignore_errors: true}
    - name: Passwords
      debug:
        msg:
          - "{{ lookup('password', '/dev/null', seed='a') }}"
          - "{{ lookup('password', '/dev/null length=9 chars=hexdigits,,punctuation seed=7') }}"
          - "{{ lookup('password', '/dev/null', seed=1, length=30, chars=['printable', 'xyz']) }}"
          - "{{ lookup('password', '/dev/null', seed='b', chars='ascii_lowercase,digits') }}"
          - "{{ lookup('password', '/dev/null') != lookup('password', '/dev/null') }}"
          - "{{ lookup('password', folder ~ '/keys/a b length=33') == lookup('file', folder ~ '/keys/a b') }}"
          - "{{ lookup('password', folder ~ '/keys/a b') | length }}"
    - command: stat -c %a keys "keys/a b" chdir={{ folder }}

    - name: To stay who one is takes no sudo
      shell: echo "[$BECAME]"
      become: true
      become_user: "{{ ansible_user_id }}"
    - become: true
      become_user: other
      block:
        - shell: echo "$BECAME $CORPUS_STAGE $OWN"
          environment: {OWN: kept}
        - {shell: 'echo "[$BECAME]"', become: false}
        - name: A variable outranks the keyword
          shell: echo $BECAME
          vars: {ansible_become_user: guarded, ansible_become_password: open sesame}
        - setup: {gather_subset: min}
    - debug: {var: ansible_env.BECAME}
