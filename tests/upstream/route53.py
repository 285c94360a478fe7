from harness.compare import MISSING
from harness.declared import Difference

FAILING = ["change it without overwrite"]
# moto makes up the ids of zones, and the references that they were created with.
VARYING = {r"\b[A-Z0-9]{22}\b": "<zone>", r"^([0-9a-f]{32}|shop\.example\.-[\d.]+)$": "<reference>"}
DIFFERENCES = [
    Difference("create a zone in check mode", "*zone_id", "what it can tell of a new thing"),
    Difference(
        "create the private zone again", "*msg", "the same keys whatever the task had to do"
    ),
    Difference(
        ["create * record*", "create a weighted alias", "*overwrite*"],
        ["resource_record_sets", "resource_records_sets"],
        "It always has both",
        theirs=MISSING,
    ),
    Difference("*alias", "*.zone", "the result's `zone` is a dot", ours=None),
    Difference("delete the record", "resource_record_sets", "It is an empty list.", ours=[]),
    Difference(
        ["list the zones by name", "describe *"],
        "ResponseMetadata",
        "The HTTP exchange is not returned.",
    ),
]


def seed(client):
    route53 = client("route53")
    zone = route53.create_hosted_zone(Name="seeded.example", CallerReference="seeded")
    config = {"Type": "HTTP", "IPAddress": "192.0.2.1", "Port": 80}
    check = route53.create_health_check(CallerReference="seeded", HealthCheckConfig=config)
    return {
        "zone": zone["HostedZone"]["Id"].rpartition("/")[2],
        "check": check["HealthCheck"]["Id"],
        "vpc": client("ec2").create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"],
    }


def observe(client):
    route53 = client("route53")

    def contents(zone):
        name = zone["Id"].rpartition("/")[2]
        tags = route53.list_tags_for_resource(ResourceType="hostedzone", ResourceId=name)
        records = route53.list_resource_record_sets(HostedZoneId=name)
        return [zone["Config"], tags["ResourceTagSet"]["Tags"], records["ResourceRecordSets"]]

    return {zone["Name"]: contents(zone) for zone in route53.list_hosted_zones()["HostedZones"]}
