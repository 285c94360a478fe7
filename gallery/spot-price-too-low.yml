# Story: The request still carries last year's maximum price.
# Ask: sir-081926f2971b2916c
# Search: price-too-low
# Cause: spot-price
head_start: 600
subnets: [{id: subnet-1, default: true}]
amis: [{id: ami-1}]
capacity: [{type: g5.xlarge, spot_price: 0.45}]
events:
  - at: 0
    call: RequestSpotInstances
    input: {SpotPrice: "0.30", LaunchSpecification: {ImageId: ami-1, InstanceType: g5.xlarge}}
