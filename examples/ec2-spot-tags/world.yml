subnets:
  - {id: subnet-0123456789abcdef0}
security_groups:
  - {id: sg-0123456789abcdef0, name: default}
amis:
  - {id: ami-0123456789abcdef0}
capacity:
  - {type: t3.large, none_until: 30}
faults:
  - {kind: stale, after: CreateTags, seconds: 5}
