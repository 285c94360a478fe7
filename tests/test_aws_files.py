"""AWS's config and credentials files mean to settle what they mean to botocore.

SETTLE_FUZZ_CASES sets the number of generated pairs of files, and SETTLE_FUZZ_SEED picks others.
"""

import contextlib
import json
import os
import random
import re
from collections import Counter
from pathlib import Path
from unittest import mock

import botocore.session
import pytest
from botocore.config import Config
from botocore.credentials import SSOProvider
from botocore.exceptions import BotoCoreError, ClientError, ConfigParseError
from botocore.loaders import create_loader
from botocore.tokens import SSOTokenProvider

from harness.accounts import (
    ROLES,
    Accounts,
    Signer,
    keys,
    save_sso_token,
    secret_of,
    task,
    without_account,
    write,
)
from harness.playbooks import registered_results, run, write_playbook

CASES = int(os.environ.get("SETTLE_FUZZ_CASES", "600"))
SEED = int(os.environ.get("SETTLE_FUZZ_SEED", "1"))
NAMES = ["default", "prod", "base", "my team", "dév#1"]
REGIONS = ["eu-west-1", "eu-north-1", "sa-east-1", "us-west-2"]
START_URL = "https://start.example/#/"
LOADER = create_loader()

Settings = list[tuple[str, str]]


class Author:
    """Writes files as people do, with the odd mistake."""

    def __init__(self, seed: str, tools: Path) -> None:
        self.random, self.tools, self.count = random.Random(seed), tools, 0

    def sometimes(self, chance: float) -> bool:
        return self.random.random() < chance

    def word(self, start: str) -> str:
        self.count += 1
        return f"{start}{self.count}"

    def some(self, chance: float, *settings: tuple[str, str]) -> Settings:
        return [setting for setting in settings if self.sometimes(chance)]

    def keys(self) -> Settings:
        key = self.word("AKIA")
        pair = ("aws_access_key_id", key), ("aws_secret_access_key", secret_of(key))
        tokens = [(f"aws_{name}_token", self.word(name)) for name in ("session", "security")]
        return self.some(0.97, *pair) + self.some(0.25, *tokens)

    def role(self) -> Settings:
        source = ("source_profile", self.random.choice(NAMES))
        extras = [
            ("external_id", self.word("id")),
            ("role_session_name", self.word("name")),
            ("duration_seconds", "1800"),
        ]
        role = ("role_arn", ROLES + self.word("role"))
        return [role, *self.some(0.97, source), *self.some(0.3, *extras)]

    def process(self) -> Settings:
        # A shell would drop what follows `#` or `;`, and fill in `$HOME`.
        words = self.random.choice(["", " # x", " ; x", " $HOME", " 'a b'", "\nnext"])
        return [("credential_process", f"sh '{self.tools}/keys.sh' {self.word('RUN')}{words}")]

    def sso(self) -> Settings:
        own = [("sso_account_id", self.word("1000")), ("sso_role_name", self.word("Admin"))]
        portal = [("sso_start_url", START_URL), ("sso_region", "us-east-1")]
        session = [("sso_session", "my portal")]
        return self.some(0.95, *own) + self.random.choice([portal, session, portal + session])

    def web_identity(self) -> Settings:
        token = ("web_identity_token_file", f"{self.tools}/token")
        return [token, ("role_arn", ROLES + self.word("web"))]

    def settings(self, weights: list[int]) -> Settings:
        kinds = [self.keys, self.role, self.process, self.sso, self.web_identity]
        chosen = self.random.choices(kinds, weights, k=self.random.choice([0, 1, 1, 1, 1, 2]))
        others = [("output", "json # or text"), ("s3", "\nregion = ap-south-1\nrole_arn = none")]
        settings = [setting for kind in chosen for setting in kind()] + self.some(0.2, *others)
        settings += self.some(0.85, ("region", self.random.choice(REGIONS)))
        self.random.shuffle(settings)
        return list(dict(settings).items())

    def header(self, kind: str, name: str) -> str:
        plain = f"{kind} '{name}'" if " " in name else f"{kind} {name}"
        odd = [f'{kind} "{name}"', f"{kind}\t'{name}' ", f"{kind}s '{name}'", f" {plain}", name]
        if name == "default" and self.sometimes(0.7):
            return name
        return self.random.choice([*odd, plain.title()]) if self.sometimes(0.3) else plain

    def section(self, header: str, settings: Settings) -> list[str]:
        indent = self.random.choice(["", "", "", "  ", "\t"])
        lines = [f"[{header}]" + self.random.choice(["", "", "", " ", " # live", " ; old"])]
        for key, value in settings:
            key = key.upper() if self.sometimes(0.1) else key
            sign = self.random.choice([" = ", " = ", "=", ": ", "\t=\t", "\N{NO-BREAK SPACE}= "])
            lines += f"{indent}{key}{sign}{value}".replace("\n", f"\n{indent}  ").split("\n")
            if self.sometimes(0.15):
                lines.append(self.random.choice(["", "  ", "# region = x", "    ; [default]"]))
        return lines

    def file(self, sections: list[tuple[str, Settings]]) -> bytes:
        if self.sometimes(0.15):
            sections.append(("DEFAULT", self.settings([3, 1, 0, 0, 0])))
        self.random.shuffle(sections)
        lines = [line for section in sections for line in self.section(*section)]
        if lines and self.sometimes(0.25):
            at = self.random.randrange(len(lines))
            line = lines[at]
            slips = [f"  {line}", line.strip(), f"{line} # note", f"{line}\n{line}", f"#{line}"]
            slips += [line.replace("=", " "), f"{line}\x1c", line.replace("]", "")]
            lines[at] = self.random.choice(slips)
        text = "\n".join(lines).replace("\n", self.random.choice(["\n", "\n", "\n", "\r\n", "\r"]))
        return text.encode(self.random.choices(["utf-8", "utf-8-sig", "utf-16"], [98, 1, 1])[0])

    def config(self) -> bytes:
        names = [name for name in NAMES if self.sometimes(0.9)]
        names += self.random.sample(NAMES, self.sometimes(0.15))
        sections = [
            (self.header("profile", name), self.settings([3, 5, 2, 2, 1])) for name in names
        ]
        portal = [("sso_start_url", START_URL), ("sso_region", "us-east-1")]
        return self.file([*sections, (self.header("sso-session", "my portal"), portal)])

    def credentials(self) -> bytes:
        odd = ["profile prod", '"prod"', " base "]
        names = [name for name in NAMES + odd if self.sometimes(0.4)]
        return self.file([(name, self.settings([12, 1, 1, 0, 0])) for name in names])


def call_with_botocore(name: str, variables: dict[str, str]) -> Exception | None:
    with mock.patch.dict(os.environ, variables, clear=True):
        session = botocore.session.Session()
        session.register_component("data_loader", LOADER)
        try:
            client = session.create_client("ecs", config=Config(retries={"max_attempts": 0}))
            with contextlib.closing(client):
                client.describe_task_definition(taskDefinition=name)
        # The last two come of a command that cannot be split or started.
        except (BotoCoreError, ClientError, ValueError, OSError) as error:
            return error
    return None


def test_generated_files_give_botocores_key_role_and_region(
    settle: Path, environment: dict[str, str], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    home = Path(environment["HOME"])
    for name in (START_URL, "my portal"):
        cache = save_sso_token(home, name).parent
    for provider in (SSOProvider, SSOTokenProvider):
        monkeypatch.setattr(provider, "_SSO_TOKEN_CACHE_DIR", str(cache))
    printed = json.dumps({"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": secret_of("%s")})
    write(tmp_path / "keys.sh", f'key=$1-$#-${{#2}}; printf \'{printed}\' "$key" "$key"')
    write(tmp_path / "token", "WEBID")

    cases = {}
    for name in (f"{SEED}-{number}" for number in range(CASES)):
        author = Author(name, tmp_path)
        (tmp_path / f"{name}.config").write_bytes(author.config())
        (tmp_path / f"{name}.credentials").write_bytes(author.credentials())
        cases[name] = {
            "AWS_CONFIG_FILE": f"{tmp_path}/{name}.config",
            "AWS_SHARED_CREDENTIALS_FILE": f"{tmp_path}/{name}.credentials",
        } | dict(author.some(0.8, ("AWS_PROFILE", author.random.choice(NAMES))))

    bare = without_account(environment)
    with Accounts() as theirs:
        outer = bare | {"AWS_ENDPOINT_URL": theirs.url}
        errors = {name: call_with_botocore(name, outer | own) for name, own in cases.items()}
    with Accounts() as ours:
        tasks = [task(name, own) for name, own in cases.items()]
        outer = bare | {"AWS_ENDPOINT_URL": ours.url}
        results = registered_results([settle, "run"], tmp_path / "play.yml", tasks, {}, outer)

    differences = {
        name: (theirs.signers.get(name, errors[name]), ours.signers.get(name, results[name]))
        for name in cases
        if theirs.signers.get(name) != ours.signers.get(name)
    }
    assert not differences, f"{len(differences)} of {CASES} differ, in {tmp_path}"
    assert secret_of("") not in json.dumps(results)
    unparsed = {name: it for name, it in errors.items() if isinstance(it, ConfigParseError)}
    for name, error in unparsed.items():
        assert re.search(rf"{re.escape(error.kwargs['path'])}:\d+: ", results[name]["msg"]), name

    # The files must go on reaching every source, and not only refusals.
    signed = [signer.key for signer in theirs.signers.values()]
    sources = Counter(re.sub(r"[^A-Z].*", "", key) for key in signed)
    assert sources.keys() == {"AKIA", "RUN", "SSO", "WEBID"}
    assert len(signed) > CASES / 4 and unparsed and any(key.count(".role") > 1 for key in signed)


@pytest.mark.parametrize("runner", ["run", "ansible-playbook"])
def test_a_quoted_profile_with_indented_keys_assumes_its_role(
    settle: Path, environment: dict[str, str], tmp_path: Path, runner: str
) -> None:
    home = Path(environment["HOME"])
    role = f"  role_arn = {ROLES}deploy\n  source_profile = base\n  region = eu-west-1\n"
    write(home / ".aws/config", f'[profile "prod"]\n{role}')
    write(home / ".aws/credentials", f"[base]\n{keys('BASE')}[prod]\n{keys('SOURCE')}")
    with Accounts() as aws:
        variables = {"AWS_PROFILE": "prod", "AWS_ENDPOINT_URL": aws.url}
        playbook = write_playbook(tmp_path / "play.yml", [task("web")])
        finished = run([settle, runner, playbook], without_account(environment) | variables)
    assert aws.signers == {"web": Signer("BASE.deploy", "role", "eu-west-1")}, finished.stdout


def test_a_file_that_cannot_be_read_stops_only_a_task_that_may_need_it(
    settle: Path, environment: dict[str, str], tmp_path: Path
) -> None:
    home = Path(environment["HOME"])
    config = write(home / ".aws/config", f"[default]\nrole_arn = {ROLES}deploy\n")
    config.chmod(0)
    write(home / ".aws/credentials", f"[default]\n{keys('SOURCE')}")
    tasks = [task("files"), task("keys", access_key="OWN", secret_key=secret_of("OWN"))]
    with Accounts() as aws:
        variables = {"AWS_REGION": "eu-west-1", "AWS_ENDPOINT_URL": aws.url}
        # In a namespace of its own, even root is held to the file's mode.
        runner, outer = ["unshare", "--user", settle, "run"], without_account(environment)
        results = registered_results(runner, tmp_path / "play.yml", tasks, {}, outer | variables)
    assert aws.keys() == {"keys": "OWN"}
    assert f"cannot read {config}" in results["files"]["msg"]
