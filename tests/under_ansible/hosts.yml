# `equipped` has settle on its PATH, `chosen` has it elsewhere, and `bare` has none.
- hosts: equipped:chosen:bare
  gather_facts: false
  tasks:
    - amazon.aws.aws_caller_info:
      register: there
    - amazon.aws.aws_caller_info:
      delegate_to: localhost
      register: here
    - assert:
        that:
          - here.account == '123456789012'
          - inventory_hostname == 'bare' or there.account == '222222222222'
          - inventory_hostname != 'bare' or there.endpoint == host_environment.AWS_ENDPOINT_URL

- hosts: localhost
  gather_facts: false
  tasks:
    - amazon.aws.aws_caller_info:
      delegate_to: chosen
      register: delegated
    - amazon.aws.aws_caller_info:
      delegate_to: bare
      async: 120
      poll: 1
      register: background
    - settle.aws.aws_caller_info:
      delegate_to: bare
      register: explicit
      ignore_errors: true
    - amazon.aws.aws_caller_info:
      environment: {SETTLE_UPSTREAM: "ecs_tag, aws_caller_facts"}
      register: handed_back
    - amazon.aws.aws_caller_info:
      environment: {SETTLE_UPSTREAM: ecs_tag}
      register: kept
    - amazon.aws.aws_caller_info:
      environment: {SETTLE_UPSTREAM: aws_caller}
      register: misspelt
      ignore_errors: true
    - assert:
        that:
          - delegated.account == '222222222222'
          - background.upstream == 'installed'
          - explicit is failed and 'not installed on bare' in explicit.msg
          - handed_back.upstream == 'installed' and kept.account == '123456789012'
          - misspelt is failed and '`aws_caller`' in misspelt.msg
