- name: Less common filters, tests and methods
  hosts: localhost
  gather_facts: false
  vars:
    stack: {name: shop, "on": "yes", port: "80", ratio: 1.5, none: null, tags: {b: 1, a: 2}, zones: [a, [b]], empty: [], text: "two\nlines\n", odd: "a: é"}
    images:
      - {id: b, made: "2024-02-01", size: 2, tags: [{Key: Name, Value: web}]}
      - {id: a, made: "2023-05-01", size: 0, tags: []}
    start: "{{ '2024-02-28 10:00:00' | to_datetime }}"
    prose: The quick brown fox jumps over extraordinarily lazy dogs
  tasks:
    - name: YAML and other encodings
      debug:
        msg:
          - "{{ [stack | to_yaml, stack | to_nice_yaml, stack | to_nice_yaml(indent=2, sort_keys=false, explicit_start=true), 'a' | to_yaml, 1 | to_yaml, [prose, prose ~ '.'] | to_yaml(width=30)] }}"
          - "{{ [stack.text | replace('lines', '--- 2') | from_yaml_all, {'b': '<', 'a': 1} | tojson, 'shop' | to_uuid, '??>' | b64encode(urlsafe=true), 'a+b%2F' | urldecode, 'a' | hash('sha224')] }}"
          - "{{ 'plain' | unvault('password') }}"
    - name: JMESPath
      debug:
        msg: "{{ images | to_json | from_json | community.general.json_query(item) }}"
      loop:
        - "[].id"
        - "[?made > '2024'].{name: id, also: size}"
        - "[?id==`a`] | [0].made"
        - "[?size].id"
        - "[*].tags[?Key=='Name'].Value[]"
        - "sort_by(@, &made)[-1].id"
        - "[sum([].size), avg([].size), max_by(@, &size).id, length(@), join('-', sort([].id)), keys([0]), to_string([0].tags), [0].*, [::-1].id]"
        - "[?contains(id, 'a') || !starts_with(made, '20')].[id, type(size), to_number('1.5'), not_null(absent, id)]"
    - name: Paths and URLs
      debug:
        msg:
          - "{{ ['a/./b/../c/', '../a', '/..', ''] | map('normpath') + ['/a/b' | relpath('/a/c/d'), 'vars/../x' | realpath, ['/a/b/c', '/a/b/d'] | commonpath, '~/x' | expanduser, '$CORPUS_STAGE ${ABSENT}' | expandvars, 'vars/l*' | fileglob | sort] }}"
          - "{{ [item | win_basename, item | win_dirname, item | win_splitdrive] }}"
          - "{{ ['https://u:p@Example.com:8443/a/b?q=1#f' | urlsplit, 's3://bucket/key' | urlsplit('netloc'), 'plain' | urlsplit] }}"
          - "{{ ['vars' is directory, 'vars' is file, 'vars' is exists, 'vars' is link, 'vars' is link_exists, 'vars' is abs, '/' is mount, 'vars' is same_file('./vars'), 'http://a' is url, 'a' is url, 'urn:a:b' is urn, 'a:b' is uri(schemes=['c'])] }}"
      vars: {item: 'C:\a\b.txt'}
    - name: Layout
      debug:
        msg:
          - "{{ [stack.text | comment, 'a' | comment('cblock'), 'a' | comment(decoration='; ', prefix='==', postfix_count=2), 'ab' | center(5), prose | truncate(20), prose | truncate(20, true, '>', 0), prose | wordcount, prose | wordwrap(12), prose | wordwrap(9, false)] }}"
          - "{{ ['<a&\">' | e, \"'\" | forceescape, 'a' | safe, '>' | escape, {'a': '<', 'b': none} | xmlattr] }}"
          - "{{ [1, 999, 1500, 3000000] | map('filesizeformat') + [2048 | filesizeformat(true), 1 | human_readable, 1536000 | human_readable, 2048 | human_readable(isbits=true, unit='M'), '1.5 KB' | human_to_bytes, '2' | human_to_bytes('M'), '1Mb' | human_to_bytes(isbits=true)] }}"
    - name: Numbers and lists
      debug:
        msg:
          - "{{ [-0.5 // -2, 8 | log(2), 100 | log(10), 1 | log, 9 | root, 8 | root(3), 'nan' | float is nan, 1 is callable] }}"
          - "{{ [[1, 2, 3] | permutations(2), [1, 2, 3] | combinations(2), [1] | zip_longest([2, 3], fillvalue=0), [1, 2] | product(repeat=2), range(7) | slice(3, 0), images | rekey_on_member('id') | list] }}"
          - "{{ [60 | random(seed='web'), 100 | random(10, 5, seed=7), ['a', 'b', 'c'] | random(seed='é'), range(8) | list | shuffle(seed='x'), 10000000000 | random(seed=0), 1 | random] }}"
          - "{{ ['1.2b1' is version('1.2', '<', strict=true), '1.0.0-rc.1+a' is version('1.0.0', '<', version_type='semver'), {} is reachable, {} is unreachable, {} is timedout, {'started': 1} is started, {'finished': 0} is finished] }}"
    - name: Times
      debug:
        msg:
          - "{{ ['%F %T %j %a %b %-d %y %%' | strftime(86400), '%H %Z' | strftime(0, utc=true), start.strftime('%d/%m %f'), start.isoformat(), start.year, start.weekday(), start.timestamp(), start | string, start.date() | string] }}"
          - "{{ [('1/3/2024' | to_datetime('%d/%m/%Y') - start).days, ('1/3/2024' | to_datetime('%d/%m/%Y') - start) | string, (start - start).total_seconds(), now() > start, now(utc=true, fmt='%Y') | int > 2000] }}"
    - name: Methods
      debug:
        msg:
          - "{{ ['a1'.isalpha(), 'a1'.isalnum(), '1'.isnumeric(), ' '.isspace(), 'é'.isascii(), 'a1'.islower(), 'A'.isupper(), 'Ab Cd'.istitle(), 'aB'.swapcase(), 'ß'.casefold()] }}"
          - "{{ ['a'.ljust(3, '.'), 'a'.rjust(3), 'ab'.center(5, '*'), 'a:b:c'.partition(':'), 'a:b:c'.rpartition(':'), 'abab'.find('a', 1), 'abab'.rfind('a'), 'abab'.rindex('b', 0, 3)] }}"
          - "{% set l = [1, 2, 3] %}{% set d = {'a': 1} %}{% set _ = l.insert(0, 9) %}{% set _ = l.remove(2) %}{{ [l.pop(), d.setdefault('b', 2), d.pop('a'), d.pop('z', 0)] ~ l ~ d }}"
