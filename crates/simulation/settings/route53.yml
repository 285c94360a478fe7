world:
  hosted_zones:
    - {name: shop.example, records: [{name: host, values: [192.0.2.1], count: 3}]}
identity: [record, zone, type]
bystander: {record: other.shop.example}
kept: [value, alias, alias_hosted_zone_id, overwrite]
deleting: {value: null}
