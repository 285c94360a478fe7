world:
  security_groups:
    - {id: sg-0123456789abcdef0, name: default}
identity: [name, vpc_id, description]
bystander: {name: bystander}
# A task without them removes the group's rules.
kept: [rules]
