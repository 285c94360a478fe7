from harness.declared import Difference

DIFFERENCES = [
    Difference(
        "a group that exists and one that does not",
        "target_groups",
        "One unknown name or ARN empties the whole result.",
        theirs=[],
    ),
]


def seed(client):
    ec2, elb = client("ec2"), client("elbv2")
    client("iam").create_account_alias(AccountAlias="shop-live")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnets = [
        ec2.create_subnet(
            VpcId=vpc, CidrBlock=f"10.0.{number}.0/24", AvailabilityZone=f"us-east-1{zone}"
        )["Subnet"]["SubnetId"]
        for number, zone in enumerate("ab")
    ]
    balancers = elb.create_load_balancer(Name="shop", Subnets=subnets)["LoadBalancers"]
    balancer = balancers[0]["LoadBalancerArn"]
    web, api = (
        elb.create_target_group(Name=name, Protocol="HTTP", Port=80, VpcId=vpc, TargetType="ip")[
            "TargetGroups"
        ][0]["TargetGroupArn"]
        for name in ("web", "api")
    )
    elb.add_tags(ResourceArns=[web], Tags=[{"Key": "CostCentre", "Value": "R&D"}])
    elb.register_targets(TargetGroupArn=web, Targets=[{"Id": "10.0.0.7", "Port": 8080}])
    forward = {"Type": "forward", "TargetGroupArn": web}
    elb.create_listener(
        LoadBalancerArn=balancer, Protocol="HTTP", Port=80, DefaultActions=[forward]
    )
    return {"web": web, "api": api, "balancer": balancer}
