from_more: 1
