# Story: The same stack on a recent CDK, whose framework reports the throttle.
# Ask: stack shop
# Search: TooManyRequestsException: Rate Exceeded
# Cause: lambda-throttled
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
                    Statement: [{Effect: Allow, Action: [lambda:InvokeFunction, lambda:GetFunction], Resource: !GetAtt Handler.Arn}]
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
