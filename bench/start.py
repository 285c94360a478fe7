"""From the start of the process until its first request has arrived over TLS."""

import ssl
import sys
from pathlib import Path
from statistics import median

from bench.authority import authority
from bench.endpoint import Endpoint, Tally, reply
from bench.process import Bench, Command, execute
from bench.report import Report, Target

NO_TAGS = reply(200, b"<DescribeTagsResponse><tagSet/></DescribeTagsResponse>")
BOTO3 = "import boto3; boto3.client('ec2').describe_tags()"


def run(bench: Bench) -> Report:
    own, tls = authority(bench.folder, "bench")
    system = ssl.get_default_verify_paths()
    if not system.cafile or not system.capath:
        sys.exit("the benchmark needs the system's trust roots (the package `ca-certificates`)")
    # Everything that is read by default, and one more root.
    roots = bench.folder / "roots.pem"
    roots.write_bytes(Path(system.cafile).read_bytes() + Path(own).read_bytes())
    trust = {"SSL_CERT_FILE": str(roots), "SSL_CERT_DIR": system.capath}
    playbook = bench.playbook("playbook.yml", [{"amazon.aws.ec2_tag_info": {"resource": "i-1"}}])
    contenders: dict[str, tuple[Command, dict[str, str], int]] = {
        "boto3": ([sys.executable, "-c", BOTO3], {"AWS_CA_BUNDLE": str(roots)}, 7),
        "settle run": ([bench.settle, "run", playbook], trust, 51),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    with Endpoint(lambda _: NO_TAGS, tls) as endpoint:
        for name, (command, variables, repetitions) in contenders.items():
            for _ in range(bench.repetitions or repetitions):
                endpoint.tally = Tally()
                span = execute(command, bench.environment(endpoint.url) | variables)
                assert endpoint.tally.first_request
                times[name].append(1000 * (endpoint.tally.first_request - span.began))
    rows = [
        {"": name, "Median": f"{median(it):.1f} ms", "Range": f"{min(it):.1f} to {max(it):.1f} ms"}
        for name, it in times.items()
    ]
    target = Target("milliseconds to the first request", median(times["settle run"]), most=15)
    return Report("From the start to the first request, over TLS", rows, [target])
