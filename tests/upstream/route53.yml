- name: create a zone in check mode
  check_mode: true
  amazon.aws.route53_zone: &zone {zone: shop.example, comment: The shop, tags: {team: web}}

- name: create a zone
  amazon.aws.route53_zone: *zone

- name: create the zone again
  amazon.aws.route53_zone: *zone

- name: change the zone
  amazon.aws.route53_zone: {zone: shop.example, comment: Ours, tags: {stage: live}}

- name: create a private zone
  amazon.aws.route53_zone: &private {zone: inner.example, vpc_id: "{{ vpc }}", vpc_region: us-east-1}

- name: create the private zone again
  amazon.aws.route53_zone: *private

- name: delete the private zone
  amazon.aws.route53_zone: {<<: *private, state: absent}

- name: delete no zone
  amazon.aws.route53_zone: {zone: none.example, state: absent}

- name: create a record
  amazon.aws.route53: &record
    {state: present, zone: shop.example, record: www.shop.example, type: A, value: "192.0.2.2,192.0.2.1"}

- name: create the record again
  amazon.aws.route53: *record

- name: change it without overwrite
  amazon.aws.route53: {<<: *record, ttl: 60}

- name: overwrite it
  amazon.aws.route53: {<<: *record, ttl: 60, overwrite: true, wait: true}

- name: get it
  amazon.aws.route53: {state: get, zone: shop.example, record: www.shop.example, type: A}

- name: create a weighted alias
  amazon.aws.route53:
    state: present
    hosted_zone_id: "{{ zone }}"
    record: api.seeded.example
    type: A
    alias: true
    alias_hosted_zone_id: Z35SXDOTRQ7X7K
    value: web-1.us-east-1.elb.amazonaws.com.
    identifier: blue
    weight: 10

- name: get the alias
  amazon.aws.route53:
    {state: get, hosted_zone_id: "{{ zone }}", record: api.seeded.example, type: A, identifier: blue}

- name: get no record
  amazon.aws.route53: {state: get, zone: shop.example, record: none.shop.example, type: A}

- name: delete the record
  amazon.aws.route53: {state: absent, zone: shop.example, record: www.shop.example, type: A}

- name: list the zones by name
  amazon.aws.route53_info: {query: hosted_zone, hosted_zone_method: list_by_name, dns_name: seeded.example}

- name: list the zones
  amazon.aws.route53_info: {query: hosted_zone}

- name: describe a zone
  amazon.aws.route53_info: {query: hosted_zone, hosted_zone_method: details, hosted_zone_id: "{{ zone }}"}

- name: list records
  amazon.aws.route53_info: {query: record_sets, hosted_zone_id: "{{ zone }}"}

- name: describe a health check
  amazon.aws.route53_info: {query: health_check, health_check_method: details, health_check_id: "{{ check }}"}
