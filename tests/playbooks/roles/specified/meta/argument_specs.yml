argument_specs:
  main:
    short_description: Deploys a service
    options:
      service: {required: true, description: Its name}
      port: {type: int, default: 80}
  bare: {}
