# Story: An EKS stack from a CDK before 2.178.1 runs six charts at once, in a new account with ten Lambda executions.
# Ask: stack shop
# Search: Waiter has timed out
# Cause: waiter-mask, lambda-throttled
head_start: 1800
lambda: {concurrency: 10}
buckets:
  - name: assets
    objects:
      provider.yml: |
        Resources:
          Role:
            Type: AWS::IAM::Role
            Properties:
              Policies:
                - PolicyName: invoke
                  PolicyDocument:
                    Statement: [{Effect: Allow, Action: [lambda:InvokeFunction], Resource: !GetAtt Handler.Arn}]
          Handler: {Type: AWS::Lambda::Function, Properties: {FunctionName: kubectl}}
          Framework:
            Type: AWS::Lambda::Function
            Properties:
              FunctionName: kubectl-provider
              Handler: framework.onEvent
              Role: !GetAtt Role.Arn
              Environment: {Variables: {USER_ON_EVENT_FUNCTION_ARN: !GetAtt Handler.Arn}}
        Outputs:
          Token: {Value: !GetAtt Framework.Arn}
events:
  - at: 0
    call: CreateStack
    input:
      StackName: shop
      Capabilities: [CAPABILITY_IAM]
      TemplateBody: |
        Resources:
          Provider: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "https://assets.s3.amazonaws.com/provider.yml"}}
          Chart1: {Type: Custom::HelmChart, Properties: {ServiceToken: !GetAtt Provider.Outputs.Token}}
          Chart2: {Type: Custom::HelmChart, Properties: {ServiceToken: !GetAtt Provider.Outputs.Token}}
          Chart3: {Type: Custom::HelmChart, Properties: {ServiceToken: !GetAtt Provider.Outputs.Token}}
          Chart4: {Type: Custom::HelmChart, Properties: {ServiceToken: !GetAtt Provider.Outputs.Token}}
          Chart5: {Type: Custom::HelmChart, Properties: {ServiceToken: !GetAtt Provider.Outputs.Token}}
          Chart6: {Type: Custom::HelmChart, Properties: {ServiceToken: !GetAtt Provider.Outputs.Token}}
