subnets:
  - {id: subnet-0123456789abcdef0}
amis:
  - {id: ami-0123456789abcdef0}
instances:
  - {id: i-0123456789abcdef0}
  - {id: i-0123456789abcdef1, state: pending}
  - {id: i-0123456789abcdef2, state: stopping, for: 40}
