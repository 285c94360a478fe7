# Task keywords behave as with any module. The test reads the output too.
- hosts: localhost
  gather_facts: false
  module_defaults:
    group/aws: {region: eu-west-1}
    community.aws.ecs_taskdefinition: {state: present, family: shop}
  vars:
    vaulted: &vaulted !vault |
      $ANSIBLE_VAULT;1.1;AES256
      36376532623832653333613663316336386133323039613764633666653432613831633030313261
      3133626562333537336262386662316237316264303837390a333163613030666138346233306463
      39346138616132383761363734376333373039383439306632636263396566393532613966353733
      3738343536353164660a383035353535323231333836323230643532366630633164656339646534
      64303035326131646263623035616666656336613538333465356365343464663165
    container: &container
      name: shop
      image: example/shop:1
      memory: 64
      environment: [{name: PASSWORD, value: *vaulted}, {name: SINCE, value: 2027-01-31}]
    web: {cluster: shop, name: web, state: present, task_definition: "web:2"}
  tasks:
    - name: Check mode and diff
      community.aws.ecs_taskdefinition: {containers: [*container]}
      check_mode: true
      diff: true
      register: predicted
    - name: A short name, with defaults and a vaulted value
      ecs_taskdefinition: {containers: [*container]}
      no_log: true
      register: made
    - name: An explicit name is in the group too
      settle.aws.ecs_taskdefinition: {state: present, family: shop, containers: [*container]}
      no_log: true
      register: again
    - name: An old name, in a loop
      ecs_taskdefinition_facts: {task_definition: "web:{{ item }}"}
      loop: [1, 2]
      register: looped
    - assert:
        quiet: true
        that:
          - predicted is changed and made is changed and again is not changed
          - made.taskdefinition.revision == 1
          - values | sort == ['2027-01-31', vaulted | string]
          - looped.results | map(attribute='revision') | list == [1, 2]
          - looped.results[1].invocation.module_args.region == 'eu-west-1'
      vars:
        values: "{{ made.taskdefinition.containerDefinitions[0].environment | map(attribute='value') | list }}"

    - name: Until
      community.aws.ecs_taskdefinition: {family: retried, force_create: true, containers: [{name: a, image: a, memory: 64}]}
      register: retried
      until: retried.taskdefinition.revision == 2
      delay: 0
    - name: Environment
      amazon.aws.aws_caller_info:
      environment: {AWS_ACCESS_KEY_ID: AKIAWRONG, NUMBER: 1}
      register: refused
      ignore_errors: true
    - name: Keys as options, and a warning
      amazon.aws.aws_caller_info: &keys
        aws_access_key: AKIA{{ 'OPTION' }}
        secret_key: "{{ vaulted }}"
        security_token: "{{ vaulted }}"
        aws_config: {retries: {mode: legacy}}
    - name: A misspelt key
      amazon.aws.aws_caller_info: {secret_kye: "{{ vaulted }}"}
      register: misspelt
      ignore_errors: true
    - name: A failure of a task that holds a secret
      community.aws.ecs_taskdefinition: {revision: 1, cpu: 128, containers: [*container]}
      register: differs
      ignore_errors: true
    - name: Text from AWS
      community.aws.ecs_cluster: {name: shop, state: present}
      register: cluster
    - assert:
        quiet: true
        that:
          - retried.attempts == 2
          - refused is failed and 'AWS_ACCESS_KEY_ID' in refused.msg
          - misspelt is failed and 'secret_key' in misspelt.msg
          - differs is failed and differs.finding.outcome == 'refused'
          - "'6 * 7' in cluster.cluster.tags | string"

    - name: Async, polled
      amazon.aws.aws_caller_info: *keys
      async: 120
      poll: 1
      register: polled
    - name: Async, left alone
      community.aws.ecs_cluster: {name: later, state: present}
      async: 120
      poll: 0
      register: started
    - async_status: {jid: "{{ started.ansible_job_id }}"}
      register: job
      until: job.finished
      retries: 120
      delay: 1
    - name: Become
      amazon.aws.aws_caller_info: *keys
      become: true
      become_method: other_account
      become_user: deployer
      register: became
    - name: Check mode, and a failure, as another user
      community.aws.ecs_cluster: {name: never, state: "{{ item }}"}
      loop: [present, absent, wrong]
      check_mode: true
      become: true
      become_method: other_account
      become_user: deployer
      register: pretended
      ignore_errors: true
    - assert:
        quiet: true
        that:
          - polled.account == '123456789012' and polled.ansible_job_id is defined
          - job is changed and job.cluster.clusterName == 'later'
          - became.account == '222222222222'
          # The second item would delete the cluster that the first would make.
          - pretended.results | map(attribute='changed') | list == [true, true, false]
          - pretended.results[2] is failed and 'wrong' in pretended.results[2].msg

    - name: Timeout
      community.aws.ecs_service: "{{ web }}"
      timeout: 5
      register: timed
      ignore_errors: true
    - name: A wait under no_log
      community.aws.ecs_service: "{{ web }}"
      delegate_to: 127.0.0.1
      timeout: 3
      no_log: true
      ignore_errors: true
    - assert:
        quiet: true
        that: timed is failed and timed.finding is not defined
