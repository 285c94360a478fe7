from harness.declared import Difference

FAILING = ["ask for another user name", "delete without a word on the snapshot"]
VARYING = {r"^us-east-1[a-f]$": "<zone>"}
DIFFERENCES = [
    Difference("ask for another user name", "*", "The task is refused. What a copy has"),
    Difference("create in check mode", "*", "Check mode returns what can be told of a new one"),
]


def seed(client):
    rds = client("rds")
    # Upstream sorts the ids when it changes a group, and moto keeps their order.
    one, two = sorted(it["SubnetId"] for it in client("ec2").describe_subnets()["Subnets"][:2])
    rds.create_db_subnet_group(
        DBSubnetGroupName="old", DBSubnetGroupDescription="old", SubnetIds=[one, two]
    )
    rds.create_db_instance(
        DBInstanceIdentifier="old",
        DBInstanceClass="db.t3.micro",
        Engine="mysql",
        AllocatedStorage=20,
        MasterUsername="old",
        MasterUserPassword="not-a-secret",
    )
    return {"one": one, "two": two}


def observe(client):
    rds = client("rds")
    snapshots = rds.describe_db_snapshots(SnapshotType="manual")["DBSnapshots"]
    return {
        "databases": rds.describe_db_instances()["DBInstances"],
        "groups": rds.describe_db_subnet_groups()["DBSubnetGroups"],
        "snapshots": [it["DBSnapshotIdentifier"] for it in snapshots],
    }
