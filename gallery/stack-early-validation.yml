# Story: A change set is rejected, and its reason names no resource.
# Ask: stack shop
# Search: AWS::EarlyValidation
# Cause: aws
head_start: 1800
cloudformation:
  resources:
    - {name: Uploads, invalid: "Unsupported property [Versioning]"}
stacks:
  - name: shop
    template: |
      Resources:
        Queue: {Type: AWS::SQS::Queue}
events:
  - at: 0
    call: CreateChangeSet
    input:
      StackName: shop
      ChangeSetName: cdk-deploy-change-set
      TemplateBody: |
        Resources:
          Queue: {Type: AWS::SQS::Queue}
          Uploads: {Type: AWS::S3::Bucket, Properties: {Versioning: true}}
