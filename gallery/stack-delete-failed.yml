# Story: The stack is in DELETE_FAILED, since its bucket still holds old versions.
# Ask: stack shop
# Search: The bucket you tried to delete is not empty
# Cause: not-empty
head_start: 1800
cloudformation:
  resources:
    - {name: Uploads, during: [delete], fails: The bucket you tried to delete is not empty}
stacks:
  - name: shop
    template: |
      Resources:
        Uploads: {Type: AWS::S3::Bucket}
events:
  - {at: 0, call: DeleteStack, input: {StackName: shop}}
