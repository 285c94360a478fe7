world:
  ec2_timing: {network: 0}
  vpcs: [{id: vpc-0123456789abcdef0, ipv6_cidr: "2001:db8::/56"}]
identity: [cidr, vpc_id]
bystander: {cidr: 10.0.99.0/24}
kept: [ipv6_cidr]
