# Story: The provider belongs to another stack, so little is left to read. settle ranks the triggers and names no cause.
# Ask: stack shop
# Search: Waiter has timed out
# Cause: none
head_start: 1800
cloudformation:
  resources:
    - name: Chart
      takes: 300
      fails: >-
        TimeoutError:
        {"state":"TIMEOUT","reason":"Waiter has timed out"} at waitUntilFunctionActiveV2
events:
  - at: 0
    call: CreateStack
    input:
      StackName: shop
      Capabilities: [CAPABILITY_IAM]
      TemplateBody: |
        Resources:
          Chart:
            Type: Custom::HelmChart
            Properties: {ServiceToken: "arn:aws:lambda:us-east-1:123456789012:function:shared"}
