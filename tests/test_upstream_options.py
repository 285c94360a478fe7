"""Every module takes all that upstream's documents: names, aliases, types, defaults and choices."""

import json
import subprocess

from harness.compare import MISSING
from harness.declared import Difference, assert_as_declared

REQUIRED = "They are declared as required."
# A path is `OPTION` or `OPTION.FACT`, and a suboption is `OPTION.SUBOPTION`.
DIFFERENCES = [
    Difference(
        "ec2_instance",
        ["hibernation_options.default", "metadata_options.*.default", "*_on_termination.default"],
        "apply only at launch",
    ),
    Difference("ec2_instance", "*.device_index.default", "It takes the first free position."),
    Difference("ec2_instance", "network.*.elements", "Both take text or mappings"),
    Difference(
        "elb_target_group", "deregistration_connection_termination.default", "has no default"
    ),
    Difference("elb_*_lb", "wait.default", "It waits until the load balancer is active"),
    Difference("elb_*_lb", "scheme.default", "The default applies only to a new load balancer."),
    Difference("elb_*_lb", "listeners.*.required", REQUIRED),
    Difference(
        ["ec2_vpc_nat_gateway", "ec2_vpc_endpoint", "ec2_vpc_peering"],
        "wait.default",
        "A task waits until the thing is usable or gone",
    ),
    Difference("ec2_security_group", "purge_rules*.default", "They are declared as switches."),
    Difference("ec2_ami", "wait.default", "It waits until the image is available"),
    Difference("autoscaling_group", "termination_policies.default", "It is a list of that one."),
    Difference("ecs_service", "wait.default", "verifies the deployment"),
    Difference("ecs_cluster", "purge_capacity_providers.default", "A list that is left out is not"),
    Difference("ecs_cluster", "capacity_provider_strategy.capacity_provider.required", REQUIRED),
    Difference(["ecs_service", "ecs_task"], "network_configuration.subnets.required", REQUIRED),
    Difference("cloudformation", "template_body.type", "It is sent as JSON."),
    Difference("cloudformation", "capabilities.choices", "They are declared as choices."),
    Difference("route53", "wait.default", "It waits until the change is INSYNC"),
    Difference("route53_zone", "dnssec.default", "They are not managed if they are left out."),
    Difference(
        "ssm_parameter",
        ["string_type.default", "key_id.default", "tier.default"],
        "keeps its type, key and tier",
    ),
    Difference("sts_assume_role", "policy.type", "It may also be a mapping."),
    Difference(
        "s3_object", ["permission.default", "encryption_mode.default"], "apply only to new content"
    ),
    Difference("ecs_tag", "tags.required", REQUIRED),
]
# Both read an environment variable first, and fall back to false.
FROM_THE_ENVIRONMENT = {"debug_botocore_endpoint_logs.default"}


def printed_json(*command):
    return json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))


def default(option):
    """An empty default is upstream's way to say that an option was left out."""
    return None if option.get("default") in ("", [], {}) else option.get("default")


def shortfalls(ours, theirs, prefix=""):
    """Yields (path, ours, theirs). Taking more than upstream is no shortfall."""
    for name, their in theirs.items():
        path, our = prefix + name, ours.get(name)
        if our is None:
            yield path, MISSING, their.get("type", "str")
            continue
        facts = {
            "type": (our["type"], their.get("type", "str")),
            "elements": (our.get("elements"), their.get("elements", our.get("elements"))),
            "default": (default(our), default(their)),
        }
        yield from ((f"{path}.{fact}", a, b) for fact, (a, b) in facts.items() if a != b)
        if our.get("required") and not their.get("required"):
            yield f"{path}.required", True, False
        if not set(our.get("aliases", [])) >= set(their.get("aliases", [])):
            yield f"{path}.aliases", our.get("aliases"), their["aliases"]
        if "choices" in our and not set(our["choices"]) >= set(their.get("choices", [None])):
            yield f"{path}.choices", our["choices"], their.get("choices")
        # Without suboptions of its own, an option is checked against AWS's model.
        if "suboptions" in our:
            yield from shortfalls(our["suboptions"], their.get("suboptions", {}), f"{path}.")


def test_every_option_of_upstreams_is_declared(settle):
    ours = printed_json(settle, "doc", "--json")
    ours = {name: module for name, module in ours.items() if not name.startswith("settle.")}
    theirs = printed_json("ansible-doc", "--json", "--type", "module", *ours)
    assert ours and ours.keys() == theirs.keys()
    found = [
        (module.rpartition(".")[2], *entry)
        for module in ours
        for entry in shortfalls(ours[module]["options"], theirs[module]["doc"]["options"])
        if entry[0] not in FROM_THE_ENVIRONMENT
    ]
    assert_as_declared(found, DIFFERENCES)
