# Each environment is a group with one host, which stands for this machine.
all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  children:
    staging:
      hosts:
        shop-staging:
    production:
      hosts:
        shop-production:
