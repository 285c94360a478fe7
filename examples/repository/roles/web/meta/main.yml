dependencies: [network]
