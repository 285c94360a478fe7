- name: the caller
  amazon.aws.aws_caller_info:

- name: every target group
  community.aws.elb_target_group_info:

- name: a group by name, with its targets
  check_mode: true
  community.aws.elb_target_group_info: {names: [web], collect_targets_health: true}

- name: a group by ARN
  community.aws.elb_target_group_info: {target_group_arns: ["{{ api }}"]}

- name: a load balancer's groups
  community.aws.elb_target_group_info: {load_balancer_arn: "{{ balancer }}"}

- name: a group that does not exist
  community.aws.elb_target_group_info: {names: [other]}

- name: a group that exists and one that does not
  community.aws.elb_target_group_info: {names: [api, other]}
