- name: Loops
  hosts: localhost
  gather_facts: false
  vars:
    zones: [a, b]
    sizes: {small: 1, large: 2}
  tasks:
    - debug: {msg: "{{ item }}"}
      loop: [1, [2, 3], {a: "{{ zones }}"}, "{{ omit }}", null]
    - debug: {msg: "{{ item }}"}
      with_items: [1, [2, [3]], "{{ zones }}", null]
    - debug: {msg: "{{ item }}"}
      with_items: "{{ zones }}"
    - debug: {msg: "{{ item }}"}
      with_items: zones
    - debug: {msg: "{{ item }}"}
      with_items: "{{ sizes }}"
    - debug: {msg: "{{ item }}"}
      with_list: [[1, 2], 3]
    - debug: {msg: "{{ item.key }}={{ item.value }}"}
      with_dict: "{{ sizes }}"

    - debug: {msg: "{{ position }}:{{ zone }}"}
      loop: "{{ zones }}"
      loop_control: {loop_var: zone, index_var: position, label: "in {{ zone }}", pause: 0.01}
      when: zone == 'b'
      changed_when: true
      register: each
    - debug: {var: each}
    - debug: {var: ansible_loop}
      loop: [1, 2, 3]
      loop_control: {extended: true}
    - debug: {var: ansible_loop}
      loop: [1]
      loop_control: {extended: true, extended_allitems: false}
    - debug: {msg: "{{ item }}"}
      loop: [1, 2, 3]
      loop_control: {break_when: item == 2}
      register: stopped
    - debug: {var: stopped}

    - debug:
      loop: []
      register: empty
    - debug:
      loop: [1]
      when: false
      register: unwanted
    - debug:
      loop: "{{ missing }}"
      when: missing is defined
      register: guarded
    - debug: {msg: ["{{ empty }}", "{{ unwanted }}", "{{ guarded }}", "{{ item is defined }}"]}

    - set_fact: {total: "{{ total | default(0) + item }}"}
      loop: [1, 2, 3]
    - debug: {msg: "{{ total }} after {{ previous.msg | default('nothing') }}"}
      loop: [1, 2]
      register: previous
    - set_fact: {lost: "{{ item }}"}
      loop: [1, 2]
      failed_when: item == 2
      ignore_errors: true
      register: partly
    - debug: {msg: "{{ [lost is defined, partly.results[1].msg is string] }}"}
    - set_fact: {lost: 1}
      failed_when: true
      ignore_errors: true
      register: wholly
    - debug: {msg: "{{ [lost is defined, wholly.msg is string] }}"}
    - debug: {msg: "{{ described }}"}
      vars: {described: "zone {{ item }}"}
      loop: "{{ zones }}"
    - debug:
      loop: [1, 2]
      register: polled
      until: polled.attempts == item
      delay: 0

    - debug:
      loop: "{{ missing }}"
      ignore_errors: true
    - debug:
      loop: "{{ sizes }}"
      ignore_errors: true
    - debug: {msg: "{{ 1 // item }}"}
      loop: [0, 1]
      ignore_errors: true
    - fail:
      loop: [1, 2, 3]
      when: item == 2
    - debug: {msg: not reached}
