kept: [value]
