"""Serves recorded replies on loopback, and runs settle over them. Each case is an account."""

import base64
import copy
import json
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import yaml

from harness.protocols import PROTOCOLS, Reply
from harness.recordings import CALLED, Data, Refusal, model, operation_model
from harness.servers import Listener, Request

Answer = Data | Refusal | Reply
# A recording seldom has the next page.
PAGING = ("NextToken", "nextToken", "Marker", "NextMarker", "IsTruncated")
RUNS_AT_ONCE = 4


@dataclass
class Case:
    source: str
    # A module's name, or `why`.
    module: str
    # The module's options, or the arguments of `settle why`.
    given: Data | list[str]
    # By operation. A list is answered in turn, and its last item from then on. Any other
    # operation gets a reply with nothing in it.
    answers: dict[str, Answer | list[Answer]]
    # Says what is wrong with the result, if anything is.
    judge: Callable[[Data], str | None]
    # The operation whose recorded reply the case is about.
    subject: str
    called: list[str] = field(default_factory=list)

    def answer(self, operation: str) -> Answer:
        answer = self.answers.get(operation, {})
        if isinstance(answer, list):
            answer = answer[min(self.called.count(operation), len(answer) - 1)]
        self.called.append(operation)
        return answer

    def problem(self, result: Data) -> str | None:
        problem = self.judge(result)
        if not problem and self.subject not in self.called:
            problem = f"never calls {self.subject}"
        return problem and f"{self.module} on {self.source}: {problem}"


def served(service: str, operation: str, recorded: Data) -> tuple[Reply, Data]:
    """The reply that carries an output, and what of the output its protocol can carry."""
    output = {name: copy.deepcopy(it) for name, it in recorded.items() if name not in PAGING}
    protocol = PROTOCOLS[model(service).resolved_protocol]
    return protocol.reply(operation_model(service, operation), output), output


def encoded(service: str, operation: str, answer: Answer) -> Reply:
    protocol = PROTOCOLS[model(service).resolved_protocol]
    if isinstance(answer, Reply):
        return answer
    if isinstance(answer, Refusal):
        return protocol.errors(answer.code, answer.message, answer.status)[0]
    return served(service, operation, answer)[0]


def operation_of(request: Request) -> tuple[str, str]:
    signed_for = request.headers["authorization"].split("/")[3]
    service = next(name for name in CALLED if model(name).signing_name == signed_for)
    if target := request.headers.get("x-amz-target"):
        return service, target.rpartition(".")[2]
    if not model(service).resolved_protocol.startswith("rest"):
        return service, parse_qs(request.body.decode())["Action"][0]
    url = urlsplit(request.path)
    keys = parse_qs(url.query, keep_blank_values=True).keys()
    fitting = []
    for name in CALLED[service]:
        http = operation_model(service, name).http
        path, _, query = http["requestUri"].partition("?")
        pattern = re.sub(r"{\w+}", "[^/]+", re.sub(r"{\w+\+}", ".+", path.rstrip("/")))
        marks = parse_qs(query, keep_blank_values=True).keys()
        if http["method"] == request.method and re.fullmatch(f"{pattern}/?", url.path):
            fitting += [(len(marks), name)] if marks <= keys else []
    return service, max(fitting)[1]


class Template(str):
    """Text that is meant as a template."""


class Literal(yaml.SafeDumper):
    """Keeps recorded text from being read as a template."""

    def text(self, text: str) -> yaml.Node:
        is_template = re.search("{[{%#]", text)
        return self.represent_scalar("!unsafe", text) if is_template else self.represent_str(text)


Literal.add_representer(str, Literal.text)
Literal.add_representer(Template, lambda dumper, text: dumper.represent_str(str(text)))


class Forgiving(Listener):
    def handle_error(self, *arguments: Any) -> None:
        """A task that fails on one read hangs up on its others."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*arguments)


class Replay:
    def __init__(self, settle: Path, folder: Path, cases: list[Case]) -> None:
        self.settle, self.folder = settle, folder
        # Keys of its own also give each case its own pace.
        self.cases = {f"AKIACASE{index:06}": case for index, case in enumerate(cases)}

    def answer(self, request: Request) -> Reply:
        service, operation = operation_of(request)
        if b"NextToken=" in request.body:
            return encoded(service, operation, {})
        reply = encoded(service, operation, self.cases[request.access_key].answer(operation))
        # The listener gives the length itself.
        headers = {name: it for name, it in reply.headers.items() if name != "Content-Length"}
        return Reply(reply.status, b"" if request.method == "HEAD" else reply.body, headers)

    def problems(self, environment: dict[str, str]) -> list[str]:
        questions = [key for key, case in self.cases.items() if case.module == "why"]
        tasks = [key for key, case in self.cases.items() if case.module != "why"]
        shares = [tasks[start::RUNS_AT_ONCE] for start in range(min(RUNS_AT_ONCE, len(tasks)))]
        with Forgiving(self.answer) as server, ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
            self.environment = environment | {"AWS_ENDPOINT_URL": server.url}
            parts = [*pool.map(self.run, shares), *pool.map(self.why, questions)]
        results = {key: result for part in parts for key, result in part.items()}
        return [it for key, case in self.cases.items() if (it := case.problem(results[key]))]

    def printed(self, arguments: list[str | Path], **variables: str) -> list[Data]:
        finished = subprocess.run(
            [self.settle, *arguments, "--json"],
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
            check=False,
        )
        assert finished.returncode in (0, 1, 3), (arguments, finished.stdout, finished.stderr)
        return [json.loads(line) for line in finished.stdout.splitlines()]

    def run(self, keys: list[str]) -> dict[str, Data]:
        tasks = []
        for key in keys:
            case = self.cases[key]
            options = dict(case.given, access_key=key, secret_key="dummy-secret-key")
            tasks.append({case.module: options, "register": key, "ignore_errors": True})
        # In base64, the results are not masked as printed ones are.
        tasks.append(
            {"debug": {"msg": Template(f"{{{{ [{', '.join(keys)}] | to_json | b64encode }}}}")}}
        )
        playbook = self.folder / f"{keys[0]}.yml"
        play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
        playbook.write_text(yaml.dump([play], Dumper=Literal))
        events = self.printed(["run", playbook, "--check", "--diff"])
        report = [event["result"] for event in events if event["event"] == "result"][-1]
        results = json.loads(base64.b64decode(report["msg"]))
        return dict(zip(keys, results, strict=True))

    def why(self, key: str) -> dict[str, Data]:
        return {key: self.printed(["why", *self.cases[key].given], AWS_ACCESS_KEY_ID=key)[-1]}
