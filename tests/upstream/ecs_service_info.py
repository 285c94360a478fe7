from harness.declared import Difference

FAILING = ["list a cluster that does not exist"]
DIFFERENCES = [Difference("list one", "services", "Without `details`, `service` is ignored.")]


def seed(client):
    ecs = client("ecs")
    ecs.create_cluster(clusterName="shop")
    container = {"name": "web", "image": "example/web", "memory": 128}
    ecs.register_task_definition(family="web", containerDefinitions=[container])
    for name in ("web", "api"):
        ecs.create_service(cluster="shop", serviceName=name, taskDefinition="web", desiredCount=1)
