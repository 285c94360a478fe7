"""Ten and a hundred processes on one of AWS's buckets."""

import json
import threading
import time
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
    def __init__(self) -> None:
        self.tokens, self.filled, self.throttled = float(BURST), time.monotonic(), 0
        self.lock = threading.Lock()

    def __call__(self, _: Request) -> bytes:
        with self.lock:
            now = time.monotonic()
            self.tokens, self.filled = min(BURST, self.tokens + REFILL * (now - self.filled)), now
            if self.tokens < 1:
                self.throttled += 1
                return THROTTLED
            self.tokens -= 1
        return DESCRIBED


def run(bench: Bench) -> Report:
    task = {
        "community.aws.ecs_taskdefinition_info": {"task_definition": "web:{{ item }}"},
        "loop": list(range(1, CALLS_EACH + 1)),
    }
    command: Command = [bench.settle, "run", bench.playbook("playbook.yml", [task])]
    rows, targets = [], []
    for count in (10, 100):
        bucket = Bucket()
        with Endpoint(bucket) as endpoint, ThreadPoolExecutor(count) as pool:
            runs = list(
                pool.map(usage, [command] * count, [bench.environment(endpoint.url)] * count)
            )
        seconds = max(it.span.ended for it in runs) - min(it.span.began for it in runs)
        least, calls = (count * CALLS_EACH - BURST) / REFILL, endpoint.tally.calls
        rows.append(
            {
                "Processes": str(count),
                "Time": f"{seconds:.2f} s",
                "The least that the bucket allows": f"{least:.2f} s",
                "Calls": str(calls),
                "Throttled": str(bucket.throttled),
                "Peak memory of one": f"{max(it.megabytes for it in runs):.1f} MB",
            }
        )
        targets += [
            Target(f"{count} processes, times the bucket's own time", seconds / least, most=1.2),
            Target(f"{count} processes, percent throttled", 100 * bucket.throttled / calls, most=5),
        ]
    return Report(f"Processes of {CALLS_EACH} calls each, on one bucket", rows, targets)
