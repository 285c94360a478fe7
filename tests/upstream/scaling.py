VARYING = {r"(?<=scalable-target/)\w+": "<id>"}


def seed(client):
    ecs = client("ecs")
    ecs.create_cluster(clusterName="shop")
    container = {"name": "web", "image": "web", "memory": 128}
    ecs.register_task_definition(family="web", containerDefinitions=[container])
    ecs.create_service(cluster="shop", serviceName="web", taskDefinition="web", desiredCount=1)


def observe(client):
    scaling = client("application-autoscaling")
    return {
        "alarms": client("cloudwatch").describe_alarms(AlarmNames=["busy", "errors"])[
            "MetricAlarms"
        ],
        "targets": scaling.describe_scalable_targets(ServiceNamespace="ecs")["ScalableTargets"],
        "policies": scaling.describe_scaling_policies(ServiceNamespace="ecs")["ScalingPolicies"],
    }
