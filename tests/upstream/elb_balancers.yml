- name: create
  amazon.aws.elb_application_lb: &shop
    name: shop
    subnets: ["{{ first }}", "{{ second }}"]
    security_groups: [edge]
    deletion_protection: true
    tags: {CostCentre: shop}
    listeners:
      - Protocol: HTTP
        Port: 80
        DefaultActions: [{Type: forward, TargetGroupName: web}]

- name: update
  amazon.aws.elb_application_lb: &updated
    <<: *shop
    security_groups: []
    deletion_protection: false
    tags: {team: shop}
    listeners:
      - Protocol: HTTP
        Port: 80
        DefaultActions: [{Type: forward, TargetGroupName: api}]
        Rules:
          - Priority: 5
            Conditions: [{Field: host-header, Values: [shop.example.com]}]
            Actions: [{Type: forward, TargetGroupName: web}]
      - Protocol: HTTPS
        Port: 443
        SslPolicy: ELBSecurityPolicy-2016-08
        Certificates: [{CertificateArn: "{{ certificate }}"}]
        DefaultActions: [{Type: forward, TargetGroupName: web}]

- name: update again in check mode
  check_mode: true
  amazon.aws.elb_application_lb: *updated

- name: create a network balancer
  community.aws.elb_network_lb: &feed
    name: feed
    scheme: internal
    subnets: ["{{ first }}"]
    cross_zone_load_balancing: true
    tags: {CostCentre: shop}
    listeners:
      - {Protocol: TCP, Port: 5000, DefaultActions: [{Type: forward, TargetGroupName: feed}]}

- name: create the network balancer again
  community.aws.elb_network_lb: *feed

- name: delete the network balancer
  community.aws.elb_network_lb: {name: feed, state: absent}

- name: register a target
  community.aws.elb_target: &target
    {state: present, target_group_name: web, target_id: "{{ instance }}", target_port: 8080}

- name: find its groups
  community.aws.elb_target_info: {instance_id: "{{ instance }}"}

- name: deregister it
  community.aws.elb_target: {<<: *target, state: absent, deregister_unused: true}

- name: find a certificate
  community.aws.acm_certificate_info: {domain_name: shop.example.com, tags: {CostCentre: shop}}

- name: create in check mode
  check_mode: true
  amazon.aws.elb_application_lb: {<<: *shop, name: other}

- name: create with rules
  amazon.aws.elb_application_lb: {<<: *updated, name: other, deletion_protection: false}

- name: delete
  amazon.aws.elb_application_lb: {name: other, state: absent}
