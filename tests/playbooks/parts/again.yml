- set_fact: {depth: "{{ depth | default(0) + 1 }}"}
- include_tasks: again.yml
  when: depth < 3
