# Story: A line in fstab names a volume that is gone, so the boot never ends.
# Ask: i-0123456789abcdef0
# Search: instance check is impaired
# Cause: system-unreachable
head_start: 600
subnets: [{id: subnet-1, default: true}]
amis: [{id: ami-1, fails_status_checks: true}]
instances: [{id: i-0123456789abcdef0}]
