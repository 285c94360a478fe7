# Story: A bucket that an earlier stack retained fails a nested stack. Every other resource says only that it was cancelled.
# Ask: stack shop
# Search: already exists
# Cause: name-taken
head_start: 1800
cloudformation:
  resources:
    - {name: Database, takes: 600}
    - {name: Uploads, fails: shop-uploads already exists}
buckets:
  - name: assets
    objects:
      storage.yml: |
        Resources:
          Uploads: {Type: AWS::S3::Bucket, Properties: {BucketName: shop-uploads}}
events:
  - at: 0
    call: CreateStack
    input:
      StackName: shop
      Capabilities: [CAPABILITY_IAM]
      TemplateBody: |
        Resources:
          Database: {Type: AWS::RDS::DBInstance}
          Storage: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "https://assets.s3.amazonaws.com/storage.yml"}}
