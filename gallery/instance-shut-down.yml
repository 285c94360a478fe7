# Story: A script left in its image powers it off after boot.
# Ask: i-0123456789abcdef0
# Search: Client.InstanceInitiatedShutdown
# Cause: shut-down-inside
head_start: 600
subnets: [{id: subnet-1, default: true}]
amis: [{id: ami-1}]
instances: [{id: i-0123456789abcdef0, shuts_down_at: 60}]
