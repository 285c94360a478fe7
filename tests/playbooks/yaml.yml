---
- name: YAML 1.1
  hosts: localhost
  gather_facts: no
  vars:
    small: &small {cpu: 256, memory: 512}
    large: &large {cpu: 1024, disk: 20}
    zones: &zones [a, b]
    ports: {80: http, on: switch, 1.5: half, ~: nothing}
    untouched: !unsafe "{{ never_evaluated }}"
    untouched_list: !unsafe ["{{ nor_this }}", 5]
    policy: {Version: 2012-10-17}
  tasks:
    - name: Booleans and nulls
      debug:
        msg: [yes, No, ON, off, TRUE, false, y, n, yEs, "yes", ~, null, Null, NULL, nULL, ""]
    - name: Integers
      debug:
        msg: [0, -0, +7, 0755, 0789, 0o755, 0x1F, 0X1F, 0b101, 1_000, 00417, 012345678901, 123456789012, 9223372036854775807]
    - name: Base 60
      debug:
        msg:
          - 22:22
          - 80:80
          - 8080:80
          - 1:2:3
          - -1:30
          - 01:30
          - 1:30.5
    - name: Floats
      debug:
        msg: [1.0, 1., .5, -.5, +1.5, 1e3, 1.0e3, 1.0e+3, 1.5E-2, 1_0.5, 1.10, 1.2.3, 10.0.0.0/8, ., 0.3]
    - name: Dates
      debug:
        msg: ["{{ policy | to_json }}", "v{{ policy.Version }}", "{{ policy.Version == '2012-10-17' }}", "{{ policy | string }}", 2012-1-7]
    - name: Tags
      debug:
        msg: [!!str 5, !!int "5", !!float 5, !!bool "yes", "{{ untouched }}", "{{ untouched_list }}", "<{{ untouched }}>"]
    - name: Keys that are not text
      debug:
        msg: ["{{ ports[80] }}", "{{ ports[true] }}", "{{ ports | to_json }}", "{{ ports['80'] is defined }}", {"{{ zones }}": kept}]
    - name: Anchors and merges
      vars:
        one: {memory: 1, <<: *small}
        both: {<<: [*small, *large], name: both}
      debug:
        msg: ["{{ one | to_json }}", "{{ both | to_json }}", *zones]
    - name: Block scalars
      debug:
        msg:
          literal: |
            one
              {{ zones[0] }}
          folded: >
            one
            two

            {{ zones[1] }}
          stripped: >-
            {{ zones }}
          native: |
            {{ zones }}
          kept: |+
            {{ zones[0] }}

          plain: one
            two
          escapes: "tab\t \u00e9 \x41 \\ \""
          single: 'it''s'
    - name: A key given twice
      debug:
        msg: {a: 1, b: 2, a: 3}
    - name: Brackets that close at the margin of their key
      vars:
        listed: [
          1,
          2
        ]
        mapped: {
          "a": 1
        }
        flush: [
        1, 2
        ]
        quoted: "{{
          listed + flush
        }}"
      debug:
        msg: ["{{ listed }}", "{{ mapped }}", "{{ quoted }}"]
