# Story: Somebody pressed Throttle in the console during an incident, and callers get Rate Exceeded.
# Ask: function resize
# Search: reserved concurrency is 0
# Cause: reserved-zero
head_start: 600
functions: [{name: resize, reserved_concurrency: 0}]
throttles: [{function: resize, at: 100, count: 412}]
