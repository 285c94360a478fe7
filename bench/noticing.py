"""How long after an instance starts running a wait for it ends."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from bench.endpoint import Endpoint, Request, reply
from bench.process import Bench, Command, execute
from bench.report import Report, Target

INSTANCE = "i-0123456789abcdef0"
# Seconds from a wait's first request until the instance runs. None is a multiple of 15.
EARLY, LATE = [1, 4, 11, 19, 26, 37, 48, 58], [64, 79, 97, 121]
STATE = f"""<DescribeInstancesResponse><reservationSet><item><instancesSet><item>
<instanceId>{INSTANCE}</instanceId><launchTime>2027-01-01T00:00:00Z</launchTime>
<instanceState><name>%s</name></instanceState>
</item></instancesSet></item></reservationSet></DescribeInstancesResponse>""".encode()
WAITER = f"""import boto3
boto3.client("ec2").get_waiter("instance_running").wait(InstanceIds=["{INSTANCE}"])"""


def lateness(bench: Bench, command: Command, after: float) -> float:
    def moment() -> float:
        assert endpoint.tally.first_request
        return endpoint.tally.first_request + after

    def answer(_: Request) -> bytes:
        return reply(200, STATE % (b"pending" if time.perf_counter() < moment() else b"running"))

    with Endpoint(answer) as endpoint:
        late = execute(command, bench.environment(endpoint.url)).ended - moment()
    return late if late >= 0 else sys.exit(f"This wait ended too soon: {command}")


def run(bench: Bench) -> Report:
    commands: dict[str, Command] = {
        "boto3's waiter": [sys.executable, "-c", WAITER],
        "settle wait": [bench.settle, "wait", "instance", INSTANCE],
    }
    moments = EARLY + LATE
    with ThreadPoolExecutor(len(commands) * len(moments)) as pool:
        waits = {
            name: {after: pool.submit(lateness, bench, command, after) for after in moments}
            for name, command in commands.items()
        }
    early = {name: max(waits[name][it].result() for it in EARLY) for name in waits}
    late = {name: max(100 * waits[name][it].result() / it for it in LATE) for name in waits}
    rows = [
        {
            "": name,
            "Latest, in the first minute": f"{early[name]:.2f} s",
            "Latest after that, as a share of the wait": f"{late[name]:.1f}%",
        }
        for name in commands
    ]
    targets = [
        Target("seconds late in the first minute", early["settle wait"], most=2),
        Target("percent late after that", late["settle wait"], most=5),
    ]
    return Report("Noticing the end of a wait", rows, targets)
