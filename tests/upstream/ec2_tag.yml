- name: set in check mode
  check_mode: true
  amazon.aws.ec2_tag: &set
    resource: "{{ volume }}"
    tags: {Name: data, shard: 12, drained: false, team: shop}

- name: set
  amazon.aws.ec2_tag: *set

- name: set again
  amazon.aws.ec2_tag: *set

- name: list
  amazon.aws.ec2_tag_info: {resource: "{{ volume }}"}

- name: remove by key and by value
  amazon.aws.ec2_tag: {resource: "{{ volume }}", state: absent, tags: {Name: null, team: other}}

- name: purge
  amazon.aws.ec2_tag: {resource: "{{ volume }}", purge_tags: true, tags: {shard: 13}}

- name: remove a number
  amazon.aws.ec2_tag: {resource: "{{ volume }}", state: absent, tags: {shard: 13}}
