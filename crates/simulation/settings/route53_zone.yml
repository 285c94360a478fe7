identity: [zone]
bystander: {zone: other.example}
