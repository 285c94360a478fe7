- hosts: localhost
  gather_facts: false
  vars: {stage: test}
  tasks:
    - debug:
        msg:
          - "{{ lookup('template', 'stack.j2') }}"
          - "{{ lookup('template', 'including.j2') }}"
          - "{% macro m(a) %}{{ a }}{% endmacro %}{{ [m(1), m([1]), m(none)] }}"
          - "{% macro m(a) %}{% endmacro %}x{{ m(missing) }}y{{ [m(1)] }}"
          - "{% macro m(a, b=a ~ stage) %}{{ a }}{{ b }}{% endmacro %}{{ m(1) }}{{ m(b=2, a=3) }}{{ m(*[4, 5]) }}"
          - "{% macro m(a, b=2) %}{{ a | d('u') }}{{ b | d('v') }}{% endmacro %}{{ m() }}{{ m(missing, missing) }}"
          - "{% macro m() %}x{{ missing }}{% endmacro %}{{ m() | d('undefined') }}"
          - "{% set t = 1 %}{% macro m() %}{{ t }}{{ i | d('no') }}{% set t = 4 %}{% endmacro %}{% for i in [1] %}{% set t = 3 %}{{ m() }}{{ t }}{% endfor %}"
          - "{% macro m(n) %}{{ n }}{% if n %}{{ later(n) }}{% endif %}{% endmacro %}{% macro later(n) %}{{ m(n - 1) }}{% endmacro %}{{ m(3) }}"
          - "{% set n = namespace(a=0) %}{% macro m() %}{% set n.a = n.a + 1 %}{% endmacro %}{{ m() }}{{ m() }}{{ n.a }}"
          - '{% macro m() %}{{ "a\nb" }}{% endmacro %}{{ m() }}'
          - "{% filter type_debug %}{{ 1 }}{% endfilter %}"
          - "{% set a | upper | replace('B', 'c') %}b{{ 1 }}{% endset %}{{ a }}"
    - debug: {msg: "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}"}
      ignore_errors: true
