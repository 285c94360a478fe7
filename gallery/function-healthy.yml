# Story: It is Active, and nothing is throttled.
# Ask: function resize
# Search: none
# Cause: none
head_start: 600
functions: [{name: resize}]
throttles: [{function: other, count: 9}]
