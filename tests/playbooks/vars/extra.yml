from_file: "{{ 1 + 1 }}"
last_wins: file
