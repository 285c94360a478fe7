shared: all_beside_playbook
unread: "{{ 1 | no_such_filter }}"
