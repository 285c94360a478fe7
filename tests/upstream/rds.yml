- name: create a group
  amazon.aws.rds_subnet_group: &group
    name: Shop
    state: present
    description: The shop's
    subnets: ["{{ one }}", "{{ two }}"]
    tags: {Team: shop}

- name: change a group
  amazon.aws.rds_subnet_group: {<<: *group, description: Another, tags: {Stage: live}}

- name: create in check mode
  check_mode: true
  amazon.aws.rds_instance: &database
    id: Shop
    engine: postgres
    class: db.t3.micro
    allocated_storage: 20
    username: shop
    password: not-a-secret
    subnet_group: shop
    port: 6543
    tags: {Team: shop}

- name: create
  amazon.aws.rds_instance: *database

- name: create again
  amazon.aws.rds_instance: *database

- name: change
  amazon.aws.rds_instance:
    id: shop
    class: db.m5.large
    allocated_storage: 30
    backup_retention_period: 7
    apply_immediately: true
    tags: {Stage: live}

- name: ask for another user name
  amazon.aws.rds_instance: {id: shop, username: other}

- name: describe
  amazon.aws.rds_instance_info: {filters: {db-instance-id: shop}}

- name: delete without a word on the snapshot
  amazon.aws.rds_instance: {id: old, state: absent}

- name: delete
  amazon.aws.rds_instance: {id: old, state: absent, final_snapshot_identifier: last}

- name: restore
  amazon.aws.rds_instance: {id: restored, creation_source: snapshot, snapshot_id: last, engine: mysql}

- name: delete a group
  amazon.aws.rds_subnet_group: {name: old, state: absent}
