world:
  ec2_timing: {network: 0}
  ec2_quotas: {vpcs: 50}
# A new VPC has it on, so a task that creates one sets it in any case.
kept: [cidr_block, dns_hostnames]
has_twins: true
