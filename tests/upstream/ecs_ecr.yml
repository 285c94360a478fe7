- name: create in check mode
  check_mode: true
  community.aws.ecs_ecr: &create
    name: shop/web
    image_tag_mutability: immutable
    scan_on_push: true
    policy: &policy
      Version: "2012-10-17"
      Statement:
        - Sid: pull
          Effect: Allow
          Principal: {AWS: "arn:aws:iam::210987654321:root"}
          Action: [ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
    lifecycle_policy:
      rules:
        - rulePriority: 1
          selection: {tagStatus: any, countType: imageCountMoreThan, countNumber: 100}
          action: {type: expire}

- name: create
  community.aws.ecs_ecr: *create

- name: create again
  community.aws.ecs_ecr: *create

- name: leave the policies out
  community.aws.ecs_ecr: {name: shop/web, image_tag_mutability: immutable, scan_on_push: true}

- name: purge in check mode
  check_mode: true
  community.aws.ecs_ecr: &purge {name: shop/web, purge_policy: true, purge_lifecycle_policy: true}

- name: purge
  community.aws.ecs_ecr: *purge

- name: purge again
  community.aws.ecs_ecr: *purge

- name: set a policy
  community.aws.ecs_ecr:
    {name: shop/web, registry_id: "123456789012", policy: *policy, force_set_policy: true}

- name: a policy and its purge
  community.aws.ecs_ecr: {name: shop/web, policy: *policy, purge_policy: true}

- name: encrypt
  community.aws.ecs_ecr: &encrypt
    name: shop/vault
    encryption_configuration:
      {encryption_type: KMS, kms_key: "arn:aws:kms:us-east-1:123456789012:key/1"}

- name: encrypt again
  community.aws.ecs_ecr: *encrypt

- name: leave the encryption out
  community.aws.ecs_ecr: {name: shop/vault}

- name: change the encryption
  community.aws.ecs_ecr: {name: shop/vault, encryption_configuration: {encryption_type: AES256}}

- name: create in another registry
  community.aws.ecs_ecr: {name: theirs, registry_id: "210987654321"}

- name: delete in check mode
  check_mode: true
  community.aws.ecs_ecr: &delete {name: shop/web, state: absent}

- name: delete
  community.aws.ecs_ecr: *delete

- name: delete again
  community.aws.ecs_ecr: *delete

- name: delete one with an image
  community.aws.ecs_ecr: {name: full, state: absent}

- name: delete it by force
  community.aws.ecs_ecr: {name: full, state: absent, force_absent: true}
