Parameters:
  RetentionSeconds: {Type: Number}
Resources:
  Orders:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: !Ref RetentionSeconds
Outputs:
  QueueUrl: {Value: !Ref Orders}
