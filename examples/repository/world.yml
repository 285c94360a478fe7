# What a platform team has made already: for each environment, a network, a cluster and a target group.
speed: 100
subnets:
  - {id: subnet-0a0000000000000a1, vpc: vpc-0a000000000000000, zone: a, tags: {stage: staging, tier: private}}
  - {id: subnet-0a0000000000000a2, vpc: vpc-0a000000000000000, zone: a, tags: {stage: staging, tier: public}}
  - {id: subnet-0b0000000000000b1, vpc: vpc-0b000000000000000, zone: a, tags: {stage: production, tier: private}}
  - {id: subnet-0b0000000000000b2, vpc: vpc-0b000000000000000, zone: b, tags: {stage: production, tier: private}}
security_groups:
  - {id: sg-0a000000000000000, name: shop-staging-web, vpc: vpc-0a000000000000000}
  - {id: sg-0b000000000000000, name: shop-production-web, vpc: vpc-0b000000000000000}
clusters:
  - {name: shop-staging}
  - {name: shop-production}
target_groups:
  - {name: shop-staging-web, target_type: ip}
  - {name: shop-production-web, target_type: ip}
images:
  - {name: "*:unhealthy", fails_target_health: 503}
