- hosts: localhost
  gather_facts: false
  module_defaults:
    amazon.aws.s3_object: {bucket: shop}
  roles: [upload]
