- name: create in check mode
  check_mode: true
  amazon.aws.ec2_key: &create {name: made, key_type: rsa, tags: {CostCentre: A1}}

- name: create
  amazon.aws.ec2_key: *create

- name: create again
  amazon.aws.ec2_key: *create

- name: retag
  amazon.aws.ec2_key: {name: made, tags: {team: shop}}

- name: change the type, into a file
  amazon.aws.ec2_key:
    {name: made, key_type: ed25519, tags: {team: shop}, file_name: "{{ playbook_dir }}/made.pem"}

- name: import
  amazon.aws.ec2_key: &import {name: given, key_material: "{{ first }}"}

- name: import again
  amazon.aws.ec2_key: *import

- name: import again in check mode
  check_mode: true
  amazon.aws.ec2_key: *import

- name: keep
  amazon.aws.ec2_key: {name: given, key_material: "{{ second }}", force: false}

- name: replace
  amazon.aws.ec2_key: {name: given, key_material: "{{ second }}"}

- name: replace with what is no key
  amazon.aws.ec2_key: {name: given, key_material: ssh-rsa nonsense}

- name: delete
  amazon.aws.ec2_key: {name: made, state: absent}

- name: delete again
  amazon.aws.ec2_key: {name: made, state: absent}
