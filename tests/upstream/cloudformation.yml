- name: create in check mode
  check_mode: true
  amazon.aws.cloudformation: &small
    stack_name: app
    template_body: "{{ template }}"
    template_parameters: {Delay: 5}
    tags: {team: web}
    stack_policy_body: {Statement: [{Effect: Allow, Action: "Update:*", Principal: "*", Resource: "*"}]}

- name: create
  amazon.aws.cloudformation: *small

- name: create again in check mode
  check_mode: true
  amazon.aws.cloudformation: *small

- name: create again
  amazon.aws.cloudformation: *small

- name: update in check mode
  check_mode: true
  amazon.aws.cloudformation: &slow
    <<: *small
    template_parameters: {Delay: {value: 10}}

- name: update
  amazon.aws.cloudformation: *slow

- name: keep the previous template and value
  amazon.aws.cloudformation:
    stack_name: app
    template_parameters: {Delay: {use_previous_value: true}}

- name: leave a change set
  amazon.aws.cloudformation: &proposed
    stack_name: app
    template_body: "{{ template }}"
    template_parameters: {Delay: 20}
    create_changeset: true
    changeset_name: next

- name: leave it again
  amazon.aws.cloudformation: *proposed

- name: describe everything
  amazon.aws.cloudformation_info: {stack_name: app, all_facts: true}

- name: describe every stack
  amazon.aws.cloudformation_info:

- name: create without a template
  amazon.aws.cloudformation: {stack_name: other}

- name: delete in check mode
  check_mode: true
  amazon.aws.cloudformation: &deleted {stack_name: app, state: absent}

- name: delete
  amazon.aws.cloudformation: *deleted

- name: delete again in check mode
  check_mode: true
  amazon.aws.cloudformation: *deleted

- name: delete again
  amazon.aws.cloudformation: *deleted

- name: describe a stack that is gone
  amazon.aws.cloudformation_info: {stack_name: app}
