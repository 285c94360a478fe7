galaxy_info: {description: Depends on base}
dependencies:
  - base
