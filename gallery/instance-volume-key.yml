# Story: The key of its encrypted root volume was disabled while it was stopped.
# Ask: i-0123456789abcdef0
# Search: Client.InternalError: Client error on launch
# Cause: volume-key
head_start: 600
subnets: [{id: subnet-1, default: true}]
amis: [{id: ami-1, dies: "Client.InternalError: Client error on launch"}]
instances: [{id: i-0123456789abcdef0, state: stopped}]
events:
  - {at: 0, call: StartInstances, input: {InstanceIds: [i-0123456789abcdef0]}}
