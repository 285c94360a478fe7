# Story: The pipeline's role may not create IAM roles.
# Ask: stack shop
# Search: is not authorized to perform
# Cause: denied
head_start: 1800
cloudformation:
  resources:
    - name: Role
      fails: >-
        User: arn:aws:sts::123456789012:assumed-role/pipeline/1 is not authorized to perform: iam:CreateRole
        on resource: arn:aws:iam::123456789012:role/shop
events:
  - at: 0
    call: CreateStack
    input:
      StackName: shop
      Capabilities: [CAPABILITY_IAM]
      TemplateBody: |
        Resources:
          Role: {Type: AWS::IAM::Role}
