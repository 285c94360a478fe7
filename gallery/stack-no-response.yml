# Story: The handler moved from inline code to a zip, which has no cfn-response module.
# Ask: stack shop
# Search: CloudFormation did not receive a response from your Custom Resource
# Cause: handler-does-not-load
head_start: 4000
cloudformation:
  resources:
    - name: Seed
      takes: 3600
      fails: >-
        CloudFormation did not receive a response from your Custom Resource.
logs:
  - group: /aws/lambda/seed
    stream: first
    at: 10
    lines: ["Runtime.ImportModuleError: Error: Cannot find module 'cfn-response'"]
events:
  - at: 0
    call: CreateStack
    input:
      StackName: shop
      Capabilities: [CAPABILITY_IAM]
      TemplateBody: |
        Resources:
          Function: {Type: AWS::Lambda::Function, Properties: {FunctionName: seed}}
          Seed: {Type: Custom::Seed, Properties: {ServiceToken: !GetAtt Function.Arn}}
