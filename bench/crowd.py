"""Many processes on one of AWS's buckets: the published one, and far tighter ones."""

import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from bench.endpoint import Endpoint, Request, reply
from bench.process import Bench, Command, usage
from bench.report import Report, Target

# ECS's published limit for reading task definitions.
BURST, REFILL = 50, 20
CALLS_EACH = 10
DEFINITION = {"family": "web", "revision": 1, "status": "ACTIVE", "taskDefinitionArn": "web:1"}
DESCRIBED = reply(200, json.dumps({"taskDefinition": DEFINITION}).encode())
THROTTLED = reply(400, b'{"__type": "ThrottlingException", "message": "Rate exceeded"}')


class Bucket:
    def __init__(self, scale: float) -> None:
        self.burst, self.refill = BURST * scale, REFILL * scale
        self.tokens, self.filled, self.throttled = self.burst, time.monotonic(), 0
        self.lock = threading.Lock()

    def __call__(self, _: Request) -> bytes:
        with self.lock:
            now = time.monotonic()
            refilled = self.tokens + self.refill * (now - self.filled)
            self.tokens, self.filled = min(self.burst, refilled), now
            if self.tokens < 1:
                self.throttled += 1
                return THROTTLED
            self.tokens -= 1
        return DESCRIBED


def run(bench: Bench) -> Report:
    return measure(bench, "AWS's published bucket", [(10, 1), (100, 1)], most_throttled=5)


def run_tight(bench: Bench) -> Report:
    crowds = [(12, 0.05), (12, 0.1), (12, 0.3)]
    return measure(bench, "a bucket that is tighter than published", crowds, most_throttled=25)


def measure(
    bench: Bench, place: str, crowds: Sequence[tuple[int, float]], most_throttled: int
) -> Report:
    """A crowd is a number of processes, and their bucket's share of the published one."""
    task = {
        "community.aws.ecs_taskdefinition_info": {"task_definition": "web:{{ item }}"},
        "loop": list(range(1, CALLS_EACH + 1)),
    }
    command: Command = [bench.settle, "run", bench.playbook("playbook.yml", [task])]
    rows, targets = [], []
    for count, scale in crowds:
        bucket = Bucket(scale)
        with Endpoint(bucket) as endpoint, ThreadPoolExecutor(count) as pool:
            runs = list(
                pool.map(usage, [command] * count, [bench.environment(endpoint.url)] * count)
            )
        seconds = max(it.span.ended for it in runs) - min(it.span.began for it in runs)
        least, calls = (count * CALLS_EACH - bucket.burst) / bucket.refill, endpoint.tally.calls
        rows.append(
            {
                "Processes": str(count),
                "Burst and refill": f"{bucket.burst:g}, {bucket.refill:g}/s",
                "Time": f"{seconds:.2f} s",
                "The least that the bucket allows": f"{least:.2f} s",
                "Calls": str(calls),
                "Throttled": str(bucket.throttled),
                "Peak memory of one": f"{max(it.megabytes for it in runs):.1f} MB",
            }
        )
        crowd, percent = f"{count} processes at {bucket.refill:g}/s", 100 * bucket.throttled / calls
        targets += [
            Target(f"{crowd}, times the bucket's own time", seconds / least, most=1.2),
            Target(f"{crowd}, percent throttled", percent, most=most_throttled),
        ]
    return Report(f"Processes of {CALLS_EACH} calls each, on {place}", rows, targets)
