from harness.declared import Difference

DIFFERENCES = [
    Difference(["set*", "purge"], "added_tags.*", "`added_tags` has that text."),
    Difference("remove a number", ["changed", "*tags.shard"], "Values become text in one way"),
]


def seed(client):
    volume = client("ec2").create_volume(AvailabilityZone="us-east-1a", Size=1)
    return {"volume": volume["VolumeId"]}
