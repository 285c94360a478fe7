# Story: The request was fulfilled.
# Ask: sir-081926f2971b2916c
# Search: none
# Cause: none
head_start: 600
subnets: [{id: subnet-1, default: true}]
amis: [{id: ami-1}]
capacity: []
events:
  - at: 0
    call: RequestSpotInstances
    input: {LaunchSpecification: {ImageId: ami-1, InstanceType: g5.xlarge}}
