{first: top, which: a, computed: "{{ which }}"}
