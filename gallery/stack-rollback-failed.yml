# Story: Somebody deleted the queue by hand, so neither the update nor its rollback can succeed.
# Ask: stack shop
# Search: UPDATE_ROLLBACK_FAILED
# Cause: aws
head_start: 1800
cloudformation:
  resources:
    - {name: Queue, during: [update, rollback], fails: The specified queue does not exist}
stacks:
  - name: shop
    template: |
      Resources:
        Queue: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 0}}
events:
  - at: 0
    call: UpdateStack
    input:
      StackName: shop
      TemplateBody: "Resources: {Queue: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 5}}}"
