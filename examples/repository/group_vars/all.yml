aws_region: us-east-1
release: "2"
prefix: "shop-{{ stage }}"
settings_bucket: "{{ prefix }}-settings"
database_password: "{{ vault_database_password }}"
common_tags: {app: shop, stage: "{{ stage }}"}
