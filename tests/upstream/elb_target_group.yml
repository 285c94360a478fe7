- name: create
  community.aws.elb_target_group: &web
    state: present
    name: web
    target_type: ip
    protocol: http
    port: 8080
    vpc_id: "{{ vpc }}"
    health_check_protocol: http
    health_check_path: /health
    successful_response_codes: 200,302
    deregistration_delay_timeout: 20
    stickiness_enabled: true
    stickiness_type: lb_cookie
    targets: [{Id: 10.0.1.1, Port: 8080}]
    tags: {CostCentre: shop}

- name: create again
  community.aws.elb_target_group: *web

- name: update in check mode
  check_mode: true
  community.aws.elb_target_group: &updated
    <<: *web
    health_check_path: /ready
    health_check_interval: 20
    load_balancing_algorithm_type: least_outstanding_requests
    targets: [{Id: 10.0.1.2}, {Id: 10.0.1.3, Port: 9090}]
    tags: {team: shop}

- name: update
  community.aws.elb_target_group: *updated

- name: change the port
  community.aws.elb_target_group: {<<: *updated, port: 80}

- name: turn stickiness off
  community.aws.elb_target_group: {<<: *updated, stickiness_enabled: false}

- name: create for a function
  community.aws.elb_target_group: {state: present, name: function, target_type: lambda}

- name: delete
  community.aws.elb_target_group: {state: absent, name: function}

- name: delete again
  community.aws.elb_target_group: {state: absent, name: function}
