world:
  rds: {create: 4, react: 1, modify: 4, delete: 4}
identity: [db_instance_identifier]
bystander: {db_instance_identifier: bystander}
given:
  engine: postgres
  allocated_storage: 20
  storage_encrypted: true
  master_username: shop
  master_user_password: s3cr3t-s3cr3t
deleting: {skip_final_snapshot: true}
kept: [db_instance_class]
