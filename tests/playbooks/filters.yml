- name: Filters and tests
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
    done: {changed: true, failed: false}
  tasks:
    - name: Defaults and choices
      debug:
        msg:
          - "{{ [missing | d('a'), '' | default('a'), '' | default('a', true), nothing | default('a'), missing | default, 0 | default(1, boolean=true), word | mandatory] }}"
          - "{{ [true | ternary('a', missing), '' | ternary('a', 'b'), nothing | ternary('a', 'b'), nothing | ternary('a', 'b', 'c')] }}"
          - "{{ [word, 1, 1.5, true, nothing, numbers, app] | map('type_debug') }}"

    - name: Numbers and booleans
      debug:
        msg:
          - "{{ ['yes', 'True', 'ON', '1', 1, 1.0, true, 'no', '0', 'y', 2, nothing, ''] | map('bool') }}"
          - "{{ ['12', ' 12 ', '-1.9', '1e2', '1_0', 'x', '', nothing, true, 2.9, [1], '010'] | map('int') }}"
          - "{{ ['x' | int(7), 'ff' | int(base=16), '0x1f' | int(0, 16), '17' | int(base=8)] }}"
          - "{{ ['1.5' | float, 2 | float, 'x' | float, 'x' | float(1.5), -2 | abs, -2.5 | abs, 2 | pow(3)] }}"
          - "{{ [2.5 | round, 3.5 | round, 2.675 | round(2), 5 | round, 25 | round(-1), 2.1 | round(0, 'ceil'), 2.99 | round(1, 'floor'), 5 | round(method='ceil')] }}"

    - name: Text
      debug:
        msg:
          - '{{ [nothing | string, numbers | string, word | lower, word | upper, ''aB cD'' | capitalize, "it''s a-b (c)" | title, '' a '' | trim, ''-a-'' | trim(''-'')] }}'
          - "{{ [word | replace('o', 0), word | replace('o', '', 1), 'a,b' | split(','), 'a b' | split, '%s:%d' | format('a', 1), '%(a)s' | format(a=1), word | ansible.builtin.split('f')] }}"
          - "{{ ['a\n\nb\n' | indent, 'a\n\nb' | indent(2, true), 'a\n\nb' | indent('> ', blank=true)] }}"
          - '{{ [''plain/path'', ''two words'', "it''s", '''', nothing, 5] | map(''quote'') }}'
          - "{{ [['/a/b.c', 'a', '/a', 'a/b/', '//a'] | map('basename'), ['/a/b.c', 'a', '/a', 'a/b/', '//a'] | map('dirname')] }}"
          - "{{ [['a/b.tar.gz', '.hidden', 'a.b/c', 'a.'] | map('splitext'), ['a', 'b/', 'c'] | path_join, ['a', '/b'] | path_join, 'a' | path_join] }}"

    - name: Lists
      debug:
        msg:
          - "{{ [word | list, app | list, word | length, app | count, numbers | first, numbers | last, app | first, [] | first | default('none'), word | reverse, numbers | reverse] }}"
          - "{{ [numbers | join, numbers | join(', '), hosts | join('+', attribute='name'), numbers | sum, hosts | sum(attribute='ports', start=[])] }}"
          - "{{ [hosts | map(attribute='health.state'), hosts | map(attribute='spot', default=false), hosts | map(attribute='ports.0') | select('defined'), nothing | map('upper')] }}"
          - "{{ [numbers | select('odd'), numbers | reject('>', 1), [0, 1, '', 'a'] | select, numbers | select('in', [1, 2]), ['ab', 'ba'] | select('match', 'a')] }}"
          - "{{ [hosts | selectattr('health.state', 'equalto', 'healthy') | map(attribute='name'), hosts | rejectattr('spot', 'defined') | length, hosts | selectattr('ports') | length] }}"
          - "{{ [[1, [2, [3, nothing]], 'null'] | flatten, [1, [2, [3]]] | flatten(levels=1), [nothing, [nothing]] | flatten(skip_nulls=false)] }}"
          - "{{ [numbers | batch(2), numbers | batch(2, 0), numbers | zip('ab'), [1, 2] | product('ab'), numbers | zip(numbers) | string] }}"
          - "{{ [numbers | union([2, 5]) | sort, numbers | intersect([2, 3, 9]) | sort, numbers | difference([1]) | sort, numbers | symmetric_difference([1, 9]) | sort, hosts | difference(hosts[1:])] }}"

    - name: Order
      debug:
        msg:
          - "{{ [numbers | sort, numbers | sort(reverse=true), ['b', 'A', 'a', 'B'] | sort, ['b', 'A', 'a'] | sort(case_sensitive=true), ['b', 'A', 'a', 'B'] | sort(true)] }}"
          - "{{ [hosts | sort(attribute='name') | map(attribute='name'), hosts | sort(attribute='cpu,name') | map(attribute='name')] }}"
          - "{{ [{'b': 1, 'A': 2} | dictsort, {'b': 1, 'A': 2} | dictsort(by='value', reverse=true)] }}"
          - "{{ [numbers | min, numbers | max, ['a', 'B'] | max, (hosts | max(attribute='cpu')).name, [] | max | default('none')] }}"
          - "{{ [[1, 2, 1.0] | unique, ['a', 'A'] | unique, ['a', 'A'] | unique(case_sensitive=true), hosts | unique(attribute='cpu') | length, [app, app] | unique] }}"
          - "{{ hosts | groupby('zone') }}"

    - name: Dictionaries
      debug:
        msg:
          - "{{ [app | combine({'port': 1}, {'new': 2}) | to_json, [app, {'port': 1}] | combine, app | combine([{'a': 1}, {'a': 2}]), [] | combine] }}"
          - "{{ [{'a': {'b': 1}} | combine({'a': {'c': 2}}), {'a': {'b': 1}} | combine({'a': {'c': 2}}, recursive=true), {'a': {'b': 1}} | combine({'a': 1}, {'a': {'c': 2}}, recursive=true)] }}"
          - "{% for how in ['replace', 'keep', 'append', 'prepend', 'append_rp', 'prepend_rp'] %}{{ {'a': [1, 2]} | combine({'a': [2, 3]}, list_merge=how) }}{% endfor %}"
          - "{{ [app | dict2items, app | dict2items(key_name='Key', value_name='Value'), app | dict2items | items2dict, hosts | items2dict(key_name='name', value_name='cpu'), app | items] }}"
          - "{{ [['name', 'port'] | map('extract', app), 0 | extract(hosts, ['health', 'state']), 1 | extract(hosts, 'name'), 'x' | extract(app) | default('none')] }}"
          - "{{ [hosts | subelements('ports') | map('last'), hosts | subelements('absent', skip_missing=true)] }}"

    - name: Encodings
      debug:
        msg:
          - '{{ [{''b'': [1, 1.0, nothing], ''a'': ''é😀"''} | to_json, app | to_json(sort_keys=true, indent=1), app | to_json(separators=['','', '':'']), ''é'' | to_json(ensure_ascii=false)] }}'
          - "{{ [{'b': [], 'a': {'c': [1]}} | to_nice_json, app | to_nice_json(indent=2, sort_keys=false)] }}"
          - '{{ [''{"b": [1, 2.0, null], "a": "x"}'' | from_json, ''{a: yes, b: 010}'' | from_yaml, app | from_yaml, '''' | from_yaml] }}'
          - "{{ ['é' | b64encode, 'w6k=' | b64decode, 'a b/c?é~' | urlencode, {'a b': 'c/d', 'e': 1} | urlencode] }}"
          - "{{ [word | hash, word | hash('md5'), word | hash('sha256'), word | hash('sha384'), word | hash('sha512'), word | sha1, word | md5, word | checksum, 1 | md5] }}"

    - name: Regular expressions
      debug:
        msg:
          - '{{ [''shop:41'' | regex_replace(''^(\w+):(\d+)$'', ''\2-\1''), ''ab'' | regex_replace(''(.*)'', ''x\1''), ''a.b'' | regex_replace(''\.''), ''aA'' | regex_replace(''a'', ''x'', ignorecase=true), ''aaa'' | regex_replace(''a'', ''b'', count=2)] }}'
          - '{{ [''ab'' | regex_replace(''(?P<first>a)'', ''\g<first>\g<0>\n\.''), ''ab'' | regex_replace(''x*'', ''-''), ''a[&b'' | regex_replace(''[[&]'', ''_''), ''a{b}'' | regex_replace(''{b}'', ''$1''), ''a_-.b'' | regex_replace(''[^\w-]'', '''')] }}'
          - "{{ ['a\nb\n' | regex_replace('$', '!'), 'a\nb\n' | regex_replace('^', '>', multiline=true), 'b\n' is match('b$'), 'b\n' is match('b\\Z')] }}"
          - '{{ [''shop:41'' | regex_search(''\d+''), ''ab'' | regex_search(''x''), ''ab'' | regex_search(''(a)(x)?'', ''\1'', ''\2''), ''ab'' | regex_search(''(?P<n>b)'', ''\g<n>''), ''a=1'' | regex_search(''(?<==)\d'')] }}'
          - '{{ [''a1b22'' | regex_findall(''\d+''), ''a1b22'' | regex_findall(''([a-z])\d''), ''a1b22'' | regex_findall(''([a-z])(\d+)''), ''a-b.c d_e/'' | regex_escape] }}'

    - name: Tests of types
      debug:
        msg:
          - "{% for value in [nothing, true, false, 1, 1.5, 'a', [], {}] %}{{ [value is none, value is boolean, value is true, value is false, value is integer, value is float, value is number, value is string, value is mapping, value is sequence, value is iterable] }}{% endfor %}"
          - "{{ [word is defined, missing is undefined, missing is not defined, nothing is sameas none, 1 is sameas true] }}"

    - name: Tests of values
      debug:
        msg:
          - "{{ [1 is eq 1, 1 is ne 1, 1 is lt 2, 1 is le 1, 1 is gt 2, 1 is ge 1, 1 is lessthan 0, 1 is greaterthan 0, 1 is in numbers, numbers is contains 4] }}"
          - "{{ [2 is even, -3 is odd, 9 is divisibleby 3, 'a1' is lower, 'A' is upper, '1' is lower] }}"
          - "{{ ['no' is truthy, 'no' is truthy(convert_bool=true), '' is falsy, [0, 1] is any, [0, 1] is all, [] is all, [1] is subset numbers, numbers is superset([4])] }}"
          - "{{ [done is changed, done is failed, done is succeeded, done is success, done is skipped, {'results': [done]} is changed, {'failed': true} is failure] }}"
          - "{{ [word is match('Store'), word is match('front'), word is search('front'), word is regex('STORE', ignorecase=true), word is regex('Store', match_type='fullmatch'), word is match('x|S')] }}"
          - "{{ ['1.10' is version('1.9', '>'), '1.0' is version('1.0.0', 'lt'), '1.2rc1' is version('1.2', '>='), 2.19 is version('2.19'), '1-a' is version_compare('1-b', '!=')] }}"

    - name: Each of these fails
      ignore_errors: true
      block:
        - debug: {msg: "{{ missing | mandatory }}"}
        - debug: {msg: "{{ nothing | length }}"}
        - debug: {msg: "{{ [1, 'a'] | sort }}"}
        - debug: {msg: "{{ [] | first }}"}
        - debug: {msg: "{{ hosts | selectattr('spot') | list }}"}
        - debug: {msg: "{{ hosts | map(attribute='spot') | list }}"}
        - debug: {msg: "{{ numbers | dict2items }}"}
        - debug: {msg: "{{ app | combine('text') }}"}
        - debug: {msg: "{{ hosts | items2dict }}"}
        - debug: {msg: "{{ '{' | from_json }}"}
        - debug: {msg: "{{ {'a': omit} | to_json }}"}
        - debug: {msg: '{{ ''a'' | regex_replace(''a'', ''\1'') }}'}
        - debug: {msg: "{{ word is failed }}"}
        - debug: {msg: "{{ '1.a' is version('1.1', '>') }}"}
