# run: --diff
- hosts: localhost
  gather_facts: false
  vars:
    here: "{{ lookup('env', 'CORPUS_FOLDER') }}"
    site: "{{ lookup('env', 'CORPUS_URL') }}"
    ports: [80]
    ansible_pipelining: true
  environment: {GREETING: hello there}
  tasks:
    - setup: {gather_subset: ["!all", "!min", env, date_time]}
    - name: Facts
      debug:
        msg: "{{ [ansible_env.CORPUS_STAGE, ansible_facts.env.GREETING, ansible_date_time | list, ansible_date_time.tz, ansible_facts['date_time'].iso8601 is match('\\d{4}-.*Z$')] }}"
    - name: Commands
      ignore_errors: true
      block:
        - command: printf '%s|' "$GREETING" a#b 'c d' x=1 chdir={{ here }}
        - {command: {argv: [cat, "-"], stdin: text, strip_empty_ends: false}}
        - command: no-such-program
        - {command: echo creates=*.yml}
        - shell: |
            if true; then
              echo "$GREETING" \
                "$(basename "$PWD")"
            fi
            echo oh >&2; exit 3
          args: {executable: /bin/bash}
        - {local_action: shell echo skipped, check_mode: true}
    - name: Files
      ignore_errors: true
      block:
        - {file: {path: "{{ here }}/a/b", state: directory, mode: "0750"}, loop: [1, 2], diff: false}
        - {file: {path: "{{ here }}/a/touched", state: touch, mode: "u=rw,g=u,o="}, diff: false}
        - {file: {path: "{{ here }}/a", recurse: true, mode: go+rX}, diff: false}
        - file: {path: "{{ here }}/link", src: a/touched, state: link}
        - file: {path: "{{ here }}/absent"}
        - copy: {dest: "{{ here }}/json", content: {b: [1], a: é}, mode: 0600}
        - {copy: {dest: "{{ here }}/json", content: "{{ item }}"}, loop: ["x\n", "x\n"]}
        - {name: Only checked, copy: {dest: "{{ here }}/json", content: y}, check_mode: true}
        - {copy: {dest: "{{ here }}/copied/", src: tree, mode: "0640"}, diff: false}
        - {copy: {dest: "{{ here }}/plain", src: vaulted.txt}, diff: false}
        - template: {dest: "{{ here }}/a", src: page.j2}
        - {copy: {dest: "{{ here }}/valid.ini", content: "a%\n", validate: "grep -qx a%% %s"}, loop: [1, 2]}
        - template: {dest: "{{ here }}/valid.ini", src: plain.j2, validate: "sh -c 'echo ${0##*.}; echo no >&2; exit 3' %s"}
        - {tempfile: {path: "{{ here }}/a/b", state: directory}, register: made, no_log: true}
        - {file: {path: "{{ made.path }}", state: absent}, no_log: true}
        - {stat: {path: "{{ here }}/{{ item }}"}, loop: [plain, link, absent]}
        - shell: find . -mindepth 1 -printf '%p %M\n' | sort; cat json valid.ini a/page.j2 chdir={{ here }}
    - name: Waits and requests
      ignore_errors: true
      delegate_to: localhost
      block:
        - wait_for: {path: "{{ here }}/a/page.j2", search_regex: '^  listen (?P<port>\d+)'}
        - wait_for: {port: "{{ site | urlsplit('port') }}"}
        - wait_for: {path: "{{ here }}/plain", state: absent, timeout: 1, msg: still there}
        - uri: {url: "{{ site }}/echo?a=1", method: POST, body: {a: [1]}, body_format: json, headers: {X-Count: 2}}
        - uri: {url: "{{ site }}/echo", method: PUT, body: {a: [1, b c]}, body_format: form-urlencoded, user: u, password: pw12, force_basic_auth: true}
        - uri: {url: "{{ site }}/moved", return_content: true}
        - uri: {url: "{{ site }}/moved", follow_redirects: none, status_code: [302]}
        - uri: {url: "{{ site }}/absent"}
