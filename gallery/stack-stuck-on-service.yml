# Story: The stack sits in CREATE_IN_PROGRESS on a service whose repository is still empty.
# Ask: stack shop
# Search: is held up by ECS
# Cause: ecs-service, image-missing
head_start: 900
images: [{name: example/web:2, cannot_pull: true}]
events:
  - at: 0
    call: CreateStack
    input:
      StackName: shop
      Capabilities: [CAPABILITY_IAM]
      TemplateBody: |
        Resources:
          Cluster: {Type: AWS::ECS::Cluster, Properties: {ClusterName: shop}}
          Definition:
            Type: AWS::ECS::TaskDefinition
            Properties:
              Family: web
              RequiresCompatibilities: [FARGATE]
              NetworkMode: awsvpc
              Cpu: 256
              Memory: 512
              ContainerDefinitions: [{Name: web, Image: example/web:2}]
          Service:
            Type: AWS::ECS::Service
            Properties:
              ServiceName: web
              Cluster: !Ref Cluster
              TaskDefinition: !Ref Definition
              LaunchType: FARGATE
              NetworkConfiguration: {AwsvpcConfiguration: {Subnets: [subnet-1]}}
