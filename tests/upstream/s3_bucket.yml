- name: create
  amazon.aws.s3_bucket: {name: plain}

- name: create with settings
  amazon.aws.s3_bucket: &shop
    name: shop
    region: eu-west-1
    versioning: true
    requester_pays: false
    tags: {shard: 12, a b/c: d}
    encryption: aws:kms
    encryption_key_id: alias/shop
    bucket_key_enabled: true
    public_access: {restrict_public_buckets: true}
    object_ownership: ObjectWriter
    acl: public-read
    accelerate_enabled: true
    policy:
      Version: "2012-10-17"
      Statement:
        - {Effect: Allow, Principal: "*", Action: ["s3:*"], Resource: ["arn:aws:s3:::shop", "arn:aws:s3:::shop/*"]}
    inventory:
      - id: weekly
        destination: {bucket: "arn:aws:s3:::plain", format: CSV, prefix: reports}
        schedule: Weekly
        included_object_versions: All
        # moto garbles the fields that it is given.
        optional_fields: []

- name: create again
  amazon.aws.s3_bucket: *shop

- name: undo
  amazon.aws.s3_bucket:
    name: shop
    region: eu-west-1
    versioning: false
    tags: {team: shop}
    purge_tags: false
    encryption: AES256
    delete_public_access: true
    delete_object_ownership: true
    acl: private
    accelerate_enabled: false

- name: lock
  amazon.aws.s3_bucket:
    name: ledger
    object_lock_enabled: true
    object_lock_default_retention: {mode: GOVERNANCE, days: 1}

- name: lock an existing bucket
  amazon.aws.s3_bucket: {name: plain, object_lock_enabled: true}

- name: delete a full bucket
  amazon.aws.s3_bucket: {name: full, state: absent}

- name: delete by force
  amazon.aws.s3_bucket: {name: full, state: absent, force: true}

- name: delete again
  amazon.aws.s3_bucket: {name: full, state: absent}
