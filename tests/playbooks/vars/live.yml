address: "{{ stage }}.example"
