- name: Templates
  hosts: localhost
  gather_facts: false
  vars:
    nothing: null
    word: Storefront
    numbers: [3, 1, 2]
    app: {name: shop, port: 8080, items: 2}
    partial: {known: 1, unknown: "{{ missing }}"}
    hosts:
      - {name: web, zone: b, cpu: 2, health: {state: healthy}, ports: [80, 443]}
      - {name: Api, zone: a, cpu: 4, health: {state: draining}, ports: [8080], spot: true}
      - {name: db, zone: B, cpu: 2, health: {state: healthy}, ports: []}
    neighbours: {host: db, url: "postgres://{{ neighbours.host }}"}
    indirect: "{{ partial }}"
    circular: "{{ circular }}"
    optional: "{{ missing | default(omit) }}"
  tasks:
    - name: Native types
      debug:
        msg:
          - "{{ numbers }}"
          - "{{ numbers }} "
          - "{{ '' }}{{ numbers }}"
          - "{{ '[1, 2]' }}"
          - "{{ '7' }}"
          - "{{ numbers }}\n"
          - "{{ word }}\n\n"
          - "a{{ nothing }}b"
          - "{{ nothing }}{{ nothing }}"
          - '{{ app }}, {{ true }}, {{ 1.0 }}, {{ (1, 2) }}, {{ [nothing, "it''s"] }}'
          - "{% if false %}x{% endif %}"
          - "{% if true %}1{% endif %}"
          - "{% if false %}x{% else %}{{ [] }}{% endif %}"
          - "{% if true %}\n{{ numbers }}\n{% endif %}\n"
          - "  {% if true %}\n  a\n  {% endif %}\nb"
          - "{# only a comment #}"
          - "{% raw %}{{ kept }}{% endraw %}"
          - "a {{- word -}} b"
          - "a{{ 1 if false }}b"

    - name: Statements
      debug:
        msg:
          - "{% for n in numbers %}{{ n }}{{ '' if loop.last else ',' }}{% endfor %}"
          - "{% for n in [7] %}{{ n }}{% endfor %}"
          - "{% for n in numbers if n > 1 %}{{ loop.index }}/{{ loop.length }}:{{ loop.revindex0 }}:{{ loop.previtem | default('-') }} {% endfor %}"
          - "{% for n in [] %}x{% else %}none{% endfor %}"
          - "{% for key, value in app.items() %}{{ key }}={{ value }};{% endfor %}"
          - "{% set total = 0 %}{% for n in numbers %}{% set total = total + n %}{% endfor %}{{ total }}"
          - "{% set sums = namespace(total=0) %}{% for n in numbers %}{% set sums.total = sums.total + n %}{% endfor %}{{ sums.total }}"
          - "{% if true %}{% set inner = 1 %}{% endif %}{{ inner }}"
          - "{% set a, b = 1, 2 %}{{ a + b }}"
          - "{% set text %}a{{ 1 }}{% endset %}{{ text | upper }}"
          - "{% set all = [] %}{% for n in numbers %}{% set _ = all.append(n * 2) %}{% endfor %}{{ all.extend([0]) }}{{ all }}"
          - "{% set all = {} %}{% for host in hosts %}{{ all.update({host.name: host.cpu}) }}{% endfor %}{{ all }}"
          - "{% set word = 'shadow' %}{{ word }}"
          - "{% if app.port < 80 %}low{% elif app.port < 9000 %}middle{% else %}high{% endif %}"

    - name: Backslashes
      debug:
        msg:
          - '{{ ''a\nb\1'' }}'
          - '{{ "say \"hi\"" ~ ''a'' ''b'' }}'
          - '{% set text = ''a\nb\d'' %}{{ text }}'
          - "{{ 'a\nb' }}"

    - name: Arithmetic
      debug:
        msg:
          - "{{ [7 + 2, 7 - 9, 7 * 2, 7 / 2, 6 / 2, 7 // 2, -7 // 2, 7 % -2, -7 % 2, 2 ** 10, 2 ** -1, -2 ** 2] }}"
          - "{{ [7.5 // 2, -7.5 % 2, 0.1 + 0.2, true + 1, -app.port, 1_000] }}"
          - "{{ [1e16, 1e15, 0.0001, 0.00001, 1.5e300] | string }}"
          - "{{ ['ab' * 2, [0] * 3, numbers + [4], 'a' + 'b', nothing ~ true ~ 1.0 ~ [1]] }}"
          - "{{ ['%s-%03d' % ('a', 7), '%s' % numbers, '%(name)s' % app, '%.2f%%' % 1.005, '%5s|%-5s|%x' % ('a', nothing, 255), '%s' % 1.0, '%d %d' % (2.9, true), '%s' % 1e20] }}"

    - name: Comparisons and logic
      debug:
        msg:
          - "{{ [1 == 1.0, 1 == true, '1' == 1, (1, 2) == [1, 2], {'a': 1, 'b': 2} == {'b': 2, 'a': 1}, nothing == none] }}"
          - "{{ [1 < 2 < 3, 3 > 2 > 2, 'a' < 'B', [1, 2] < [1, 3], 2 >= 2.0, 1 != 2, 1 <= 0] }}"
          - "{{ ['tore' in word, 1 in numbers, 'name' in app, 5 not in numbers] }}"
          - "{{ ['' or 'other', 0 and missing, 'a' and 'b', not [], nothing or nothing] }}"

    - name: Reaching into values
      debug:
        msg:
          - "{{ [hosts[0].health.state, hosts.1.name, hosts[-1]['name'], app['items'], word[0], word[-1]] }}"
          - "{{ [word[1:4], word[:-5], word[::-1], numbers[1:], numbers[5:], numbers[::2], numbers[-1:0:-1], numbers[-9:9]] }}"

    - name: Undefined values
      debug:
        msg:
          - "{{ [missing | default(1), missing.a.b | default(2), app.missing | default(3), numbers[9] | default(4), nothing.a | default(5)] }}"
          - "{{ [missing | int | default(1), missing.split() | default(2), missing[1:] | default(3), missing | length is defined] }}"
          - "{{ [partial.known, partial | length, partial is defined, partial.unknown is defined, indirect.known, partial.keys() | list] }}"
          - "{{ [missing, 1] | select('defined') | list }}"
          - "{{ neighbours.url }}"
          - "{{ undef(hint='set me') | default('fine') }}"

    - name: Omit
      debug:
        msg:
          - "{{ [1, omit, {'a': omit, 'b': [optional]}] }}"
          - "a{{ omit }}b"
          - "{{ [optional == omit, word == omit, [omit] | length] }}"
          - "{{ app | combine({'port': omit}) }}"
          - "{{ optional }}"

    - name: Methods
      debug:
        msg:
          - '{{ [word.lower(), word.upper(), ''ab cD''.capitalize(), "it''s a1b-c".title(), '' a ''.strip(), ''xxaxx''.lstrip(''x''), ''a/''.rstrip(''/'')] }}'
          - "{{ ['a:b:c'.split(':'), 'a:b:c'.split(':', 1), ' a  b c '.split(), ' a  b c '.split(none, 1), 'a:b:c'.rsplit(':', 1), ''.split(','), ''.split()] }}"
          - "{{ 'a\nb\n'.splitlines() }}"
          - "{{ [word.startswith('St'), word.endswith(('x', 'nt')), word.removeprefix('Store'), word.removesuffix('x'), word.replace('r', 'R', 1)] }}"
          - "{{ ['-'.join(['a', 'b']), word.find('f'), word.find('z'), word.index('o'), word.count('o'), numbers.index(2), numbers.count(1), '12'.isdigit(), '-7'.zfill(4)] }}"
          - "{{ ['{} {}'.format(1, nothing), '{1}{0}'.format('a', 'b'), '{name:>6}|{cost:.1f}'.format(name='a', cost=2), '{:03d}'.format(7), '{}'.format(2.0)] }}"
          - "{{ [app.keys() | list, app.values() | list, app.items() | list, app.get('name'), app.get('x'), app.get('x', 1), app.copy(), numbers.copy()] }}"

    - name: Functions and lookups
      debug:
        msg:
          - "{{ [range(3) | list, range(1, 10, 4) | list, range(3, 0, -1) | list, dict(a=1), dict([['a', 1]], b=2), dict(['x'] | zip([1]))] }}"
          - "{{ [lookup('env', 'CORPUS_STAGE'), lookup('ansible.builtin.env', 'CORPUS_UNSET'), lookup('env', 'CORPUS_UNSET', default='x'), lookup('env', 'CORPUS_STAGE', 'CORPUS_STAGE')] }}"
          - "{{ [query('env', 'CORPUS_STAGE'), q('vars', 'word', 'numbers'), lookup('vars', 'word', wantlist=true), lookup('vars', 'missing', default=1), lookup('vars', 'neighbours')] }}"
          - '{{ lookup(''env'', ''CORPUS_{{ "stage" | upper }}'') }}'

    - name: Special variables
      debug:
        msg:
          - "{{ [inventory_hostname, inventory_hostname_short, group_names, playbook_dir, ansible_play_name, ansible_play_hosts, ansible_play_hosts_all, ansible_play_batch] }}"
          - "{{ [ansible_check_mode, ansible_diff_mode, ansible_verbosity, ansible_run_tags, ansible_skip_tags, ansible_connection, role_name is defined] }}"

    - name: Each of these fails
      ignore_errors: true
      block:
        - debug: {msg: "{{ missing }}"}
        - debug: {msg: "a{{ app.missing }}"}
        - debug: {msg: "{{ partial }}"}
        - debug: {msg: "{{ (missing + 1) | default(2) }}"}
        - debug: {msg: "{{ (missing == 1) | default(2) }}"}
        - debug: {msg: "{{ app[missing] | default(2) }}"}
        - debug: {msg: "{{ circular }}"}
        - debug: {msg: "{{ 1 / 0 }}"}
        - debug: {msg: "{{ '1' < 2 }}"}
        - debug: {msg: "{{ 'a' + 1 }}"}
        - debug: {msg: "{{ 1 in word }}"}
        - debug: {msg: "{{ '%s %s' % 'a' }}"}
        - debug: {msg: "{% for n in nothing %}{% endfor %}"}
        - debug: {msg: "{% set a, b = numbers %}"}
