from harness.compare import MISSING
from harness.declared import Difference

# moto numbers a default rule by its address in memory, and a certificate at random.
VARYING = {r"(?<=/)\d{13,15}$": "<rule>", r"^\d{40,}$": "<serial>"}
DIFFERENCES = [
    Difference("* in check mode", "*", "Check mode describes the load balancer", theirs=MISSING),
    Difference("* in check mode", "msg", "Check mode returns only a `msg`.", ours=MISSING),
    Difference("create with rules", "*", "The rules are made with it."),
    Difference(
        "deregister it",
        "target_health_descriptions.*",
        "It always has what ELB says",
        theirs=MISSING,
    ),
]


def seed(client):
    ec2, elb, acm = client("ec2"), client("elbv2"), client("acm")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    region = ec2.meta.region_name
    first, second = (
        ec2.create_subnet(VpcId=vpc, CidrBlock=block, AvailabilityZone=region + zone)["Subnet"]
        for block, zone in [("10.0.1.0/24", "a"), ("10.0.2.0/24", "b")]
    )
    edge = ec2.create_security_group(GroupName="edge", Description="edge", VpcId=vpc)
    for name, protocol in [("web", "HTTP"), ("api", "HTTP"), ("feed", "TCP")]:
        elb.create_target_group(Name=name, Protocol=protocol, Port=80, VpcId=vpc)
    launched = ec2.run_instances(
        ImageId="ami-12c6146b", MinCount=1, MaxCount=1, SubnetId=first["SubnetId"]
    )
    acm.request_certificate(DomainName="other.example.com")
    certificate = acm.request_certificate(
        DomainName="shop.example.com",
        ValidationMethod="DNS",
        Tags=[{"Key": "CostCentre", "Value": "shop"}],
    )
    return {
        "first": first["SubnetId"],
        "second": second["SubnetId"],
        "edge": edge["GroupId"],
        "instance": launched["Instances"][0]["InstanceId"],
        "certificate": certificate["CertificateArn"],
    }


def observe(client):
    elb = client("elbv2")
    (balancer,) = elb.describe_load_balancers()["LoadBalancers"]
    listeners = elb.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]
    rules = [elb.describe_rules(ListenerArn=it["ListenerArn"])["Rules"] for it in listeners]
    return {"balancer": balancer, "listeners": listeners, "rules": rules}
