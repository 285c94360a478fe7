# Story: The provider runs in isolated subnets, where the same timeout has another cause.
# Ask: stack shop
# Search: waitUntilFunctionActiveV2
# Cause: provider-no-route
head_start: 1800
cloudformation:
  resources:
    - name: Chart1
      takes: 300
      fails: >-
        TimeoutError:
        {"state":"TIMEOUT","reason":"Waiter has timed out"} at waitUntilFunctionActiveV2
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
              VpcConfig: {SubnetIds: [!Ref Subnet]}
          Vpc: {Type: AWS::EC2::VPC}
          Subnet: {Type: AWS::EC2::Subnet, Properties: {VpcId: !Ref Vpc}}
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
