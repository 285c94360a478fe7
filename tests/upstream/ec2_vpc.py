from harness.declared import Difference

FAILING = ["move the subnet to another zone"]
DIFFERENCES = [
    Difference("describe gateways", "*.owner_id", "leaves out a gateway's `owner_id`"),
    Difference("create a VPC in check mode", ["msg", "vpc"], "has a stand-in for its id"),
    Difference(
        "move the subnet to another zone",
        ["failed", "msg", "finding"],
        "A subnet in another `az` counts as unchanged.",
    ),
]


def seed(client):
    ec2 = client("ec2")
    name = {"ResourceType": "vpc", "Tags": [{"Key": "Name", "Value": "old"}]}
    ec2.create_vpc(CidrBlock="10.9.0.0/16", TagSpecifications=[name])
    vpc = ec2.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.1.2.0/24", AvailabilityZone="us-east-1a")
    return {"vpc": vpc, "subnet": subnet["Subnet"]["SubnetId"]}


def observe(client):
    ec2 = client("ec2")

    def described(vpc):
        inside = [{"Name": "vpc-id", "Values": [vpc["VpcId"]]}]
        names = ec2.describe_vpc_attribute(VpcId=vpc["VpcId"], Attribute="enableDnsHostnames")
        return {
            "tags": {tag["Key"]: tag["Value"] for tag in vpc.get("Tags", [])},
            "blocks": [block["CidrBlock"] for block in vpc["CidrBlockAssociationSet"]],
            "hostnames": names["EnableDnsHostnames"],
            "subnets": len(ec2.describe_subnets(Filters=inside)["Subnets"]),
            "tables": len(ec2.describe_route_tables(Filters=inside)["RouteTables"]),
        }

    return {
        "vpcs": {vpc["CidrBlock"]: described(vpc) for vpc in ec2.describe_vpcs()["Vpcs"]},
        "gateways": ec2.describe_internet_gateways()["InternetGateways"],
    }
