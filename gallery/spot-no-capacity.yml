# Story: The zone has no spare GPU instances.
# Ask: sir-081926f2971b2916c
# Search: capacity-not-available
# Cause: spot-capacity
head_start: 600
subnets: [{id: subnet-1, default: true}]
amis: [{id: ami-1}]
capacity: [{type: g5.xlarge, none: true}]
events:
  - at: 0
    call: RequestSpotInstances
    input: {LaunchSpecification: {ImageId: ami-1, InstanceType: g5.xlarge}}
