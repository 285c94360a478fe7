import json

from harness.declared import Difference

FAILING = ["an image that does not exist", "null for the owners", "null for the filters"]
VARYING = {
    r"\b(AROA|AIPA|ASIA)[A-Z0-9]+": r"<\1>",
    r"\b127(\.\d+){3}\b": "<address>",
    r"^[a-z0-9]{20}$": "<profile id>",
    r"(?<=/)\d{15}$": "<rule>",
    r"^[A-Za-z0-9+/=]{40,}$": "<secret>",
}
DIFFERENCES = [
    Difference(
        "a subnet that exists and one that does not",
        "subnets",
        "One unknown id or name empties the whole result.",
        theirs=[],
    ),
    Difference(
        "a load balancer that does not exist",
        ["failed", "load_balancers", "msg"],
        "In elb_application_lb_info it fails the task.",
    ),
    Difference(
        "an image that does not exist",
        ["error", "response_metadata", "module_std*", "rc"],
        "ends in a Python traceback",
    ),
    Difference("assume a role", "changed", "It reports no change", ours=False),
]
TAGS = [{"Key": "CostCentre", "Value": "A1"}]


def seed(client):
    ec2 = client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnets = [
        ec2.create_subnet(
            VpcId=vpc, CidrBlock=f"10.0.{number}.0/24", AvailabilityZone=f"us-east-1{zone}"
        )["Subnet"]["SubnetId"]
        for number, zone in enumerate("ab")
    ]
    group = ec2.create_security_group(GroupName="web", Description="Web", VpcId=vpc)["GroupId"]
    ec2.authorize_security_group_ingress(
        GroupId=group, IpProtocol="tcp", FromPort=443, ToPort=443, CidrIp="10.0.0.0/8"
    )
    image = ec2.register_image(Name="web-1")["ImageId"]
    ec2.modify_image_attribute(
        ImageId=image, Attribute="launchPermission", OperationType="add", UserIds=["999999999999"]
    )
    addresses = [ec2.allocate_address(Domain="vpc")["AllocationId"] for _ in range(2)]
    ec2.create_tags(Resources=[vpc, subnets[0], group, image, addresses[0]], Tags=TAGS)
    seed_role(client("iam"))
    seed_balancer(client("elbv2"), vpc, subnets, group)
    return {"vpc": vpc, "subnet": subnets[0]}


def policy(**statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


def seed_role(iam):
    trust = policy(
        Action="sts:AssumeRole",
        Principal={"Service": "ec2.amazonaws.com"},
        Condition={"StringEquals": {"sts:ExternalId": "a+b c"}},
    )
    iam.create_role(RoleName="task", Path="/shop/", AssumeRolePolicyDocument=trust, Tags=TAGS)
    iam.create_role(RoleName="spare", AssumeRolePolicyDocument=trust)
    reads = policy(Action="s3:GetObject", Resource="*")
    iam.put_role_policy(RoleName="task", PolicyName="inline", PolicyDocument=reads)
    managed = iam.create_policy(PolicyName="managed", PolicyDocument=reads)["Policy"]["Arn"]
    iam.attach_role_policy(RoleName="task", PolicyArn=managed)
    iam.create_instance_profile(InstanceProfileName="worker")
    iam.add_role_to_instance_profile(InstanceProfileName="worker", RoleName="task")


def seed_balancer(elb, vpc, subnets, group):
    made = elb.create_load_balancer(Name="shop", Subnets=subnets, SecurityGroups=[group], Tags=TAGS)
    groups = elb.create_target_group(Name="web", Protocol="HTTP", Port=80, VpcId=vpc)
    forward = [{"Type": "forward", "TargetGroupArn": groups["TargetGroups"][0]["TargetGroupArn"]}]
    listeners = elb.create_listener(
        LoadBalancerArn=made["LoadBalancers"][0]["LoadBalancerArn"],
        Protocol="HTTP",
        Port=80,
        DefaultActions=forward,
    )
    elb.create_rule(
        ListenerArn=listeners["Listeners"][0]["ListenerArn"],
        Priority=1,
        Conditions=[{"Field": "path-pattern", "Values": ["/api/*"]}],
        Actions=forward,
    )
