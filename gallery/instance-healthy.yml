# Story: It runs, and passes its checks.
# Ask: i-0123456789abcdef0
# Search: none
# Cause: none
head_start: 600
subnets: [{id: subnet-1, default: true}]
amis: [{id: ami-1}]
instances: [{id: i-0123456789abcdef0}]
