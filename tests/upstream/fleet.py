from harness.declared import Difference

DIFFERENCES = [
    Difference(
        "template in check mode",
        ["*_version", "msg", "template"],
        "Check mode returns what it can tell of a new thing",
    ),
    Difference(
        ["template", "template again", "new version", "template info"],
        "*.iam_instance_profile.*",
        "It is stored as it is given",
    ),
    Difference("delete the template", "deleted_template.*", "as it was last described"),
    Difference("group again", "changed", "It changes only what differs."),
    Difference(["image", "share*", "deregister"], "msg", "Only a failure has one."),
]


def seed(client):
    ec2 = client("ec2")
    subnet = ec2.describe_subnets()["Subnets"][0]
    ami = ec2.describe_images()["Images"][0]["ImageId"]
    instance = ec2.run_instances(ImageId=ami, MinCount=1, MaxCount=1)["Instances"][0]["InstanceId"]
    client("iam").create_instance_profile(InstanceProfileName="worker")
    groups = client("elbv2").create_target_group(
        Name="web", Protocol="HTTP", Port=80, VpcId=subnet["VpcId"]
    )
    return {
        "ami": ami,
        "subnet": subnet["SubnetId"],
        "instance": instance,
        "image": ec2.create_image(InstanceId=instance, Name="old")["ImageId"],
        "target_group": groups["TargetGroups"][0]["TargetGroupArn"],
    }


def observe(client):
    ec2 = client("ec2")
    return {
        "groups": client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"],
        "templates": ec2.describe_launch_templates()["LaunchTemplates"],
        "images": ec2.describe_images(Owners=["self"])["Images"],
    }
