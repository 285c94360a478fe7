"""A module that writes, given a recorded thing's own values, finds nothing to change."""

from collections.abc import Iterator
from typing import Any

from botocore import xform_name

from harness.recordings import Data, Recording
from harness.replay import Case
from recorded.things import ACCOUNT, GROUP, OWNERS, STACK, replies, things, unchanged


def case(recording: Recording, module: str, options: Data, **answers: Any) -> Case:
    """The first answer holds the recorded thing."""
    given = {name: value for name, value in options.items() if value is not None}
    subject = next(iter(answers))
    return Case(recording.source, module, given, OWNERS | answers, unchanged, subject)


def snake(value: Any) -> Any:
    if isinstance(value, dict):
        return {xform_name(key): snake(item) for key, item in value.items()}
    return [snake(item) for item in value] if isinstance(value, list) else value


def picked(thing: Data, *same: str, **renamed: str) -> Data:
    """Options from members: those whose name is the member's in snake case, and the others."""
    members = {xform_name(name): name for name in same} | renamed
    return {option: thing[name] for option, name in members.items() if name in thing}


def mapping(tags: list[Data] | None) -> Data | None:
    if tags is None:
        return None
    pairs = {tag["key"]: tag.get("value", "") for tag in snake(tags)}
    return own(pairs)


def own(tags: Data) -> Data:
    """Nobody can ask for AWS's own tags."""
    return {key: value for key, value in tags.items() if not key.startswith("aws:")}


def log_groups(recordings: list[Recording]) -> Iterator[Case]:
    module = "cloudwatchlogs_log_group"
    for recording, group in things(recordings, "logs", "LogGroup"):
        options = picked(group, "logGroupName", "kmsKeyId", retention="retentionInDays")
        yield case(recording, module, options, DescribeLogGroups={"logGroups": [group]})
    for it in replies(recordings, "logs", "ListTagsLogGroup"):
        options = {"log_group_name": "shop", "tags": own(it.output.get("tags", {}))}
        yield case(it, module, options, ListTagsLogGroup=it.output)


def clusters(recordings: list[Recording]) -> Iterator[Case]:
    for recording, cluster in things(recordings, "ecs", "Cluster"):
        if cluster.get("status") != "ACTIVE":
            continue
        options = picked(cluster, "capacityProviders", name="clusterName") | {"state": "present"}
        options["capacity_provider_strategy"] = snake(
            cluster.get("defaultCapacityProviderStrategy")
        )
        yield case(recording, "ecs_cluster", options, DescribeClusters={"clusters": [cluster]})


GROUP_ATTRIBUTES = {
    "deregistration_delay_timeout": "deregistration_delay.timeout_seconds",
    "deregistration_connection_termination": "deregistration_delay.connection_termination.enabled",
    "stickiness_enabled": "stickiness.enabled",
    "stickiness_type": "stickiness.type",
    "stickiness_lb_cookie_duration": "stickiness.lb_cookie.duration_seconds",
    "stickiness_app_cookie_duration": "stickiness.app_cookie.duration_seconds",
    "stickiness_app_cookie_name": "stickiness.app_cookie.cookie_name",
    "load_balancing_algorithm_type": "load_balancing.algorithm.type",
    "preserve_client_ip_enabled": "preserve_client_ip.enabled",
    "proxy_protocol_v2_enabled": "proxy_protocol_v2.enabled",
}


def target_groups(recordings: list[Recording]) -> Iterator[Case]:
    for recording, group in things(recordings, "elbv2", "TargetGroup"):
        options = picked(
            group,
            *("TargetType", "Protocol", "ProtocolVersion", "Port", "VpcId"),
            *("HealthCheckProtocol", "HealthCheckPort", "HealthCheckPath"),
            *("HealthyThresholdCount", "UnhealthyThresholdCount"),
            name="TargetGroupName",
            health_check_interval="HealthCheckIntervalSeconds",
            health_check_timeout="HealthCheckTimeoutSeconds",
        )
        # Like upstream's, the module has no word for the protocol of a gateway's group.
        if options.get("protocol") == "GENEVE":
            del options["protocol"]
        codes = next(iter(group.get("Matcher", {}).values()), None)
        options |= {"state": "present", "successful_response_codes": codes}
        described = {"TargetGroups": [group]}
        yield case(recording, "elb_target_group", options, DescribeTargetGroups=described)
    named = {"name": "shop", "state": "present", "target_type": GROUP["TargetType"]}
    for it in replies(recordings, "elbv2", "DescribeTargetGroupAttributes"):
        attributes = {item["Key"]: item.get("Value") for item in it.output["Attributes"]}
        options = named | picked(attributes, **GROUP_ATTRIBUTES)
        yield case(it, "elb_target_group", options, DescribeTargetGroupAttributes=it.output)
    for recording, tagged in things(recordings, "elbv2", "TagDescription"):
        described = {"TagDescriptions": [tagged | {"ResourceArn": GROUP["TargetGroupArn"]}]}
        options = named | {"tags": mapping(tagged.get("Tags", []))}
        yield case(recording, "elb_target_group", options, DescribeTags=described)


def key_pairs(recordings: list[Recording]) -> Iterator[Case]:
    for recording, pair in things(recordings, "ec2", "KeyPairInfo"):
        options = picked(pair, "KeyType", name="KeyName") | {"tags": mapping(pair.get("Tags"))}
        yield case(recording, "ec2_key", options, DescribeKeyPairs={"KeyPairs": [pair]})


def tags(recordings: list[Recording]) -> Iterator[Case]:
    for it in replies(recordings, "ec2", "DescribeTags"):
        every = it.output.get("Tags", [])
        for resource in sorted({tag["ResourceId"] for tag in every}):
            its = [tag for tag in every if tag["ResourceId"] == resource]
            options = {"resource": resource, "tags": mapping(its), "purge_tags": True}
            yield case(it, "ec2_tag", options, DescribeTags={"Tags": its})
    for it in replies(recordings, "ecs", "ListTagsForResource"):
        options = {"cluster_name": "shop", "tags": mapping(it.output["tags"]), "purge_tags": True}
        yield case(it, "ecs_tag", options, ListTagsForResource=it.output)


def inventory(recorded: Data) -> Data:
    destination = recorded["Destination"]["S3BucketDestination"]
    return picked(recorded, "Id", "IncludedObjectVersions", "OptionalFields") | {
        "destination": picked(destination, "Bucket", "Format", "Prefix", "AccountId"),
        "schedule": recorded["Schedule"]["Frequency"],
        "filter": recorded.get("Filter", {}).get("Prefix"),
    }


def bucket_options(operation: str | None, output: Data) -> Data | None:
    match operation, output:
        case "GetBucketAccelerateConfiguration", _:
            return {"accelerate_enabled": output.get("Status") == "Enabled"}
        case "GetBucketAcl", _:
            return {}
        case "GetBucketEncryption", {"ServerSideEncryptionConfiguration": {"Rules": [rule]}}:
            default = rule.get("ApplyServerSideEncryptionByDefault", {})
            options = picked(default, encryption="SSEAlgorithm", encryption_key_id="KMSMasterKeyID")
            return options | picked(rule, "BucketKeyEnabled")
        case "GetBucketOwnershipControls", {"OwnershipControls": {"Rules": [rule]}}:
            return picked(rule, "ObjectOwnership")
        case "GetBucketPolicy", {"Policy": policy}:
            return {"policy": policy}
        case "GetBucketRequestPayment", {"Payer": payer}:
            return {"requester_pays": payer == "Requester"}
        case "GetBucketTagging", {"TagSet": tag_set}:
            return {"tags": mapping(tag_set)}
        case "GetBucketVersioning", _:
            return {"versioning": output.get("Status") == "Enabled"}
        case "GetObjectLockConfiguration", {"ObjectLockConfiguration": lock}:
            period = snake(lock.get("Rule", {}).get("DefaultRetention", {}))
            retention = {key: value for key, value in period.items() if value} or None
            return {"object_lock_enabled": True, "object_lock_default_retention": retention}
        case "GetPublicAccessBlock", {"PublicAccessBlockConfiguration": block}:
            return {"public_access": snake(block)}
        case "ListBucketInventoryConfigurations", _:
            return {"inventory": [*map(inventory, output.get("InventoryConfigurationList", []))]}
    return None


def buckets(recordings: list[Recording]) -> Iterator[Case]:
    for it in recordings:
        for asked in [] if it.refusal else [it.output, *filter(None, [it.declared])]:
            if (options := bucket_options(it.operation, asked)) is not None:
                answers = {str(it.operation): it.output}
                yield case(it, "s3_bucket", options | {"name": "shop"}, **answers)


def function_options(function: Data) -> Data:
    options = picked(function, "Role", "Runtime", "Handler", "Description", "Timeout", "MemorySize")
    options |= picked(function, kms_key_arn="KMSKeyArn")
    options |= picked(function.get("Environment", {}), environment_variables="Variables")
    options |= picked(function.get("DeadLetterConfig", {}), dead_letter_arn="TargetArn")
    options |= picked(function.get("TracingConfig", {}), tracing_mode="Mode")
    network = function.get("VpcConfig", {})
    options |= picked(
        network, vpc_subnet_ids="SubnetIds", vpc_security_group_ids="SecurityGroupIds"
    )
    if layers := function.get("Layers"):
        options["layers"] = [{"layer_version_arn": layer["Arn"]} for layer in layers]
    return options | {"architecture": function.get("Architectures", [None])[0]}


def functions(recordings: list[Recording]) -> Iterator[Case]:
    for recording, function in things(recordings, "lambda", "FunctionConfiguration"):
        # The module would wait for one that is still changing, and look up an image in ECR.
        if function.get("State", "Active") != "Active" or not function.keys() >= {
            "Role",
            "Runtime",
            "Handler",
        }:
            continue
        if function.get("LastUpdateStatus", "Successful") != "Successful":
            continue
        whole = recording.output if recording.operation == "GetFunction" else {}
        options = function_options(function) | {"name": function["FunctionName"]}
        options["tags"] = own(whole.get("Tags", {}))
        described = whole | {"Configuration": function}
        yield case(
            recording,
            "lambda",
            options,
            GetFunction=described,
            GetFunctionConfiguration=function,
            ListTags={"Tags": whole.get("Tags", {})},
        )


def definition_options(definition: Data) -> Data:
    return picked(
        definition,
        *("taskRoleArn", "executionRoleArn", "volumes", "cpu", "memory", "placementConstraints"),
        *("runtimePlatform", "requiresCompatibilities", "ephemeralStorage", "pidMode", "ipcMode"),
        *("proxyConfiguration", "inferenceAccelerators", "enableFaultInjection"),
        containers="containerDefinitions",
    ) | {"network_mode": definition.get("networkMode", "default")}


def task_definitions(recordings: list[Recording]) -> Iterator[Case]:
    for recording, definition in things(recordings, "ecs", "TaskDefinition"):
        if definition.get("status") != "ACTIVE":
            continue
        described = recording.output | {"taskDefinition": definition}
        listed = {"taskDefinitionArns": [definition["taskDefinitionArn"]]}
        declared = (recording.declared or {}).get("taskDefinition")
        for asked in filter(None, [definition, declared]):
            options = definition_options(asked) | {
                "state": "present",
                "family": definition["family"],
            }
            options["tags"] = mapping(described.get("tags"))
            yield case(
                recording,
                "ecs_taskdefinition",
                options,
                DescribeTaskDefinition=described,
                ListTaskDefinitions=listed,
            )


def service_options(service: Data) -> Data:
    options = picked(
        service,
        *("desiredCount", "loadBalancers", "placementConstraints", "placementStrategy"),
        *("healthCheckGracePeriodSeconds", "launchType", "platformVersion"),
        *("schedulingStrategy", "propagateTags", "enableExecuteCommand"),
    )
    nested = ("deploymentController", "deploymentConfiguration", "capacityProviderStrategy")
    options |= snake(picked(service, *nested, "serviceRegistries"))
    if network := service.get("networkConfiguration", {}).get("awsvpcConfiguration"):
        options["network_configuration"] = picked(network, "subnets", "securityGroups")
        if public := network.get("assignPublicIp"):
            options["network_configuration"]["assign_public_ip"] = public == "ENABLED"
    return options | {"tags": mapping(service.get("tags"))}


def definition_of(arn: str) -> Data:
    family, _, revision = arn.rpartition("/")[2].partition(":")
    definition = {"taskDefinitionArn": arn, "family": family, "revision": int(revision or 1)}
    return {"taskDefinition": definition | {"status": "ACTIVE"}}


def services(recordings: list[Recording]) -> Iterator[Case]:
    for recording, service in things(recordings, "ecs", "Service"):
        if service.get("status") != "ACTIVE":
            continue
        named = picked(service, "taskDefinition", name="serviceName", cluster="clusterArn")
        answers = {"DescribeServices": {"services": [service]}}
        if "taskDefinition" in service:
            answers["DescribeTaskDefinition"] = definition_of(service["taskDefinition"])
        for asked in [service, *(recording.declared or {}).get("services", [])]:
            options = service_options(asked) | named | {"state": "present"}
            yield case(recording, "ecs_service", options, **answers)


def instances(recordings: list[Recording]) -> Iterator[Case]:
    for recording, instance in things(recordings, "ec2", "Instance"):
        if instance.get("State", {}).get("Name") not in ("running", "stopped"):
            continue
        options = picked(
            instance,
            *("ImageId", "InstanceType", "KeyName", "EbsOptimized", "SourceDestCheck"),
            vpc_subnet_id="SubnetId",
        )
        metadata = snake(instance.get("MetadataOptions", {}))
        options |= {
            "instance_ids": [instance["InstanceId"]],
            "tags": mapping(instance.get("Tags")),
            "iam_instance_profile": instance.get("IamInstanceProfile", {}).get("Arn"),
            "detailed_monitoring": instance.get("Monitoring", {}).get("State")
            in ("enabled", "pending"),
            "placement": picked(
                instance.get("Placement", {}), "AvailabilityZone", "GroupName", "Tenancy"
            ),
            "cpu_options": picked(instance.get("CpuOptions", {}), "CoreCount", "ThreadsPerCore")
            or None,
            "metadata_options": {key: it for key, it in metadata.items() if key != "state"} or None,
            "security_groups": [it["GroupId"] for it in instance.get("SecurityGroups", [])] or None,
        }
        yield case(
            recording,
            "ec2_instance",
            options,
            DescribeInstances={"Reservations": [{"Instances": [instance]}]},
            DescribeSecurityGroups={"SecurityGroups": instance.get("SecurityGroups", [])},
            DescribeSubnets={"Subnets": [instance]},
        )


# In check mode CloudFormation itself compares the template, the parameters and the tags.
NO_CHANGES = {
    "ChangeSetId": f"arn:aws:cloudformation:us-east-1:{ACCOUNT}:changeSet/check/1",
    "ChangeSetName": "check",
    "Status": "FAILED",
    "ExecutionStatus": "UNAVAILABLE",
    "StatusReason": "The submitted information didn't contain changes.",
}


def stacks(recordings: list[Recording]) -> Iterator[Case]:
    def stack_case(recording: Recording, stack: Data, options: Data, **answers: Any) -> Case:
        answers["DescribeStacks"] = {"Stacks": [stack]}
        answers["CreateChangeSet"] = {"Id": NO_CHANGES["ChangeSetId"], "StackId": stack["StackId"]}
        answers["DescribeChangeSet"] = NO_CHANGES | {
            key: stack[key] for key in ("StackId", "StackName")
        }
        return case(recording, "cloudformation", options | picked(stack, "StackName"), **answers)

    for recording, stack in things(recordings, "cloudformation", "Stack"):
        if stack["StackStatus"] not in (
            "CREATE_COMPLETE",
            "UPDATE_COMPLETE",
            "UPDATE_ROLLBACK_COMPLETE",
        ):
            continue
        options = picked(
            stack, role_arn="RoleARN", termination_protection="EnableTerminationProtection"
        )
        parameters = {
            it["ParameterKey"]: it["ParameterValue"] for it in stack.get("Parameters", [])
        }
        options |= {
            "template_parameters": parameters,
            "tags": mapping(stack.get("Tags")),
            "notification_arns": ",".join(stack.get("NotificationARNs", [])),
        }
        yield stack_case(recording, stack, options)
    for it in replies(recordings, "cloudformation", "GetStackPolicy"):
        options = picked(it.output, "StackPolicyBody")
        yield stack_case(it, STACK, options, GetStackPolicy=it.output)


WRITERS = (
    log_groups,
    clusters,
    target_groups,
    key_pairs,
    tags,
    buckets,
    functions,
    task_definitions,
    services,
    instances,
    stacks,
)


def cases(recordings: list[Recording]) -> Iterator[Case]:
    for writer in WRITERS:
        yield from writer(recordings)
