# run: -e asked=given
- name: Other spellings, and rarer options
  hosts: localhost
  user: nobody
  gather_subset: [env, date_time]
  vars_prompt: [{name: asked, prompt: Never shown}]
  vars:
    result: {changed: true, skipped: false}
    sizes: [1, 2, 3]
  tasks:
    - gather_facts: {gather_subset: min}
    - debug:
        msg:
          - "{{ [asked, {'a': 1} | json_query('a'), '12'.isdecimal(), '1.5'.isdecimal(), '½'.isnumeric()] }}"
          - "{{ [sizes | select('==', 2), sizes | select('!=', 2), sizes | select('<', 2), sizes | select('<=', 2), sizes | select('>=', 2)] }}"
          - "{{ [[1] is issubset(sizes), [1] is issuperset(sizes), result is successful, result is skip, result is change, 1.5 is isnan] }}"
          - "{{ ['/' is is_abs, '/' is is_file, '/' is is_dir, '/' is is_link, '/' is is_mount, '/' is is_same_file('/.')] }}"
          - "{{ [q('community.general.cartesian', [1], sizes), q('community.general.flattened', [1, [sizes]])] }}"
    - pause: {minutes: 0, prompt: A moment}
    - {set_stats: {data: {a: "{{ item }}"}, per_host: true, aggregate: false}, loop: [1, 2]}
    - import_role: {name: worker, vars_from: other, defaults_from: other, allow_duplicates: false}
    - include_role: {name: specified, handlers_from: other, rolespec_validate: false}
    - import_role: {name: specified, handlers_from: other, rolespec_validate: false}
