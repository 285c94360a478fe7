# Story: The stack's service does not fit its memory, and the rollback deletes it.
# Ask: stack shop
# Search: ECS Deployment Circuit Breaker was triggered
# Cause: ecs-service, out-of-memory
head_start: 900
clusters: [{name: shop}]
images: [{name: example/web:2, out_of_memory: true}]
events:
  - at: 0
    call: CreateStack
    input:
      StackName: shop
      Capabilities: [CAPABILITY_IAM]
      TemplateBody: |
        Resources:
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
              Cluster: shop
              TaskDefinition: !Ref Definition
              LaunchType: FARGATE
              NetworkConfiguration: {AwsvpcConfiguration: {Subnets: [subnet-1]}}
              DeploymentConfiguration: {DeploymentCircuitBreaker: {Enable: true, Rollback: true}}
