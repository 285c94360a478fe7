# Story: An update moved it to a full subnet. It is still Active, with its old settings.
# Ask: function resize
# Search: SubnetOutOfIPAddresses
# Cause: aws
head_start: 600
functions: [{name: resize}]
lambda:
  failures:
    - {when: subnet-1, code: SubnetOutOfIPAddresses, reason: All addresses in the subnets are in use.}
events:
  - at: 0
    call: UpdateFunctionConfiguration
    input: {FunctionName: resize, VpcConfig: {SubnetIds: [subnet-1], SecurityGroupIds: [sg-1]}}
