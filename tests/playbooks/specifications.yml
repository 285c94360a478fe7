# run:
# run: --tags none
- hosts: localhost
  gather_facts: false
  ignore_errors: true
  roles:
    - {role: specified, service: web, port: "8080"}
    - {role: specified, vars: {service: web, other: 1}}
    - {role: specified, service: web, other: 1}
    - {role: specified, service: web, port: eighty}
    - {role: specified, service: web, when: false}
  tasks:
    - include_role: {name: specified}
    - {import_role: {name: specified}, vars: {service: "{{ 'a' ~ 'b' }}"}}
    - include_role: {name: specified, tasks_from: bare}
    - name: Types
      validate_argument_spec:
        argument_spec:
          a_str: {type: str, choices: ["1", a, "no"]}
          a_int: {type: int, choices: [1, 2]}
          a_float: {type: float}
          a_bool: {type: bool}
          a_path: {type: path}
          a_raw: {type: raw}
          a_json: {type: json}
          a_list: {type: list, elements: int, choices: [1, 2]}
          a_dict: {type: dict, options: {b: {type: int, required: true}}}
          a_rows: {type: list, elements: dict, options: {b: {type: bool, default: true}}}
          a_typo: {type: string}
        provided_arguments: "{{ {'a_' ~ item[0]: item[1]} }}"
        validate_args_context: {about: types}
      loop: "{{ kinds | product(samples) }}"
      # With these Ansible fails too, but by an exception.
      when: item[0] != 'dict' or item[1] is none or item[1] is string or item[1] is mapping
      vars:
        kinds: [str, int, float, bool, path, raw, json, list, dict, rows, typo]
        samples: [null, false, 1, 2.0, 2.5, a, "1", "1,2", "yes", [], [1, "2"], [{}], [{c: 1}], {}, {b: "1"}, b=1, '{"b": "c"}']
