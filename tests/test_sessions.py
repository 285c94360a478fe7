"""SSO, `aws login`, MFA, `credential_process` and the instance's role, on loopback stand-ins."""

import base64
import contextlib
import fcntl
import hashlib
import json
import os
import pty
import select
import signal
import subprocess
import termios
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import botocore.session
import pytest
from botocore.utils import JSONFileCache
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from harness.accounts import (
    FAR_OFF,
    MFA_CODE,
    ROLES,
    SSO_TOKEN,
    Accounts,
    as_json,
    keys,
    save_sso_token,
    secret_of,
    task,
    without_account,
    write,
)
from harness.playbooks import registered_results, run, write_playbook
from harness.protocols import Reply
from harness.servers import Listener, Request

LONG_AGO = "2020-01-01T00:00:00Z"
Results = dict[str, dict[str, Any]]


class User:
    """Someone with a home folder and no keys in the environment."""

    def __init__(self, settle: Path, environment: dict[str, str], aws: Accounts) -> None:
        self.settle, self.aws, self.home = settle, aws, Path(environment["HOME"])
        reach = {"AWS_ENDPOINT_URL": aws.url, "AWS_DEFAULT_REGION": "eu-west-1"}
        self.environment = without_account(environment) | reach

    def configure(self, text: str) -> None:
        write(self.home / ".aws/config", text)

    def play(self, *tasks: dict[str, Any], runner: str = "run") -> Results:
        path = self.home / f"{uuid.uuid4()}.yml"
        return registered_results([self.settle, runner], path, tasks, {}, self.environment)


@pytest.fixture
def user(settle: Path, environment: dict[str, str]) -> Iterator[User]:
    with Accounts() as aws:
        yield User(settle, environment, aws)


# SSO

ACCOUNT = "sso_account_id = 111\nsso_role_name = Admin\n"
PORTAL = "sso_start_url = https://start.example\nsso_region = us-east-1\n"
SSO_PROFILES = (
    f"[profile older]\n{ACCOUNT}{PORTAL}[default]\n{ACCOUNT}sso_session = portal\n"
    f"[sso-session portal]\n{PORTAL}"
)


@pytest.mark.parametrize("zone", ["Z", "UTC", " UTC", "+00:00", "+0000", ".123456Z", "-05:00"])
def test_every_spelling_of_an_sso_tokens_expiry_is_read(user: User, zone: str) -> None:
    user.configure(SSO_PROFILES)
    for name in ("portal", "https://start.example"):
        expiry = f"2099-01-01T00:00:00{zone}"
        save_sso_token(user.home, name, expiresAt=expiry, registrationExpiresAt=expiry)
    user.play(task("session"), task("older", profile="older"))
    assert user.aws.keys() == dict.fromkeys(["session", "older"], "SSO.111.Admin")


def test_an_expired_sso_token_is_renewed_and_saved_for_the_cli(user: User) -> None:
    user.configure(SSO_PROFILES)
    kept = {"clientId": "cli", "clientSecret": "hush", "startUrl": "https://start.example"}
    stale = {"accessToken": "stale", "refreshToken": "first", "expiresAt": "2020-01-01T00:00:00UTC"}
    registered = "2099-01-01T00:00:00UTC"
    path = save_sso_token(user.home, "portal", **kept, **stale, registrationExpiresAt=registered)
    renewed = {"accessToken": SSO_TOKEN, "refreshToken": "second"}
    with Listener(lambda _: as_json(renewed | {"expiresIn": 3600})) as oidc:
        user.environment["AWS_ENDPOINT_URL_SSO_OIDC"] = oidc.url
        user.play(task("first"))
        user.play(task("second"))
    assert user.aws.keys() == dict.fromkeys(["first", "second"], "SSO.111.Admin")
    assert [json.loads(request.body)["refreshToken"] for request in oidc.requests] == ["first"]
    assert json.loads(path.read_text()).items() >= (kept | renewed).items()
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("expiry", [LONG_AGO, "soon", None])
def test_an_sso_token_that_cannot_serve_never_gives_way_to_another(
    user: User, expiry: str | None
) -> None:
    user.configure(SSO_PROFILES)
    write(user.home / ".aws/credentials", f"[default]\n{keys('OTHER')}")
    save_sso_token(user.home, "https://start.example", startUrl="https://start.example")
    if expiry:
        save_sso_token(user.home, "portal", expiresAt=expiry)
    message = user.play(task("web"))["web"]["msg"]
    assert "aws sso login --profile default" in message and SSO_TOKEN not in message
    assert user.aws.requests == []


# aws login

SESSION = "arn:aws:iam::123456789012:user/me"
KEY = ec.generate_private_key(ec.SECP256R1())
LOGIN_PROFILES = (
    f"[default]\nlogin_session = {SESSION}\n"
    f"[profile prod]\nrole_arn = {ROLES}deploy\nsource_profile = default\n"
)


def session_keys(key: str) -> dict[str, str]:
    return {"accessKeyId": key, "secretAccessKey": secret_of(key), "sessionToken": "-login"}


def log_in(user: User, expiry: str, folder: str = ".aws/login/cache") -> Path:
    user.configure(LOGIN_PROFILES)
    form = serialization.PrivateFormat.TraditionalOpenSSL
    pem = KEY.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    token = {
        "accessToken": session_keys("FIRST") | {"accountId": "123456789012", "expiresAt": expiry},
        "refreshToken": "refresh-1",
        "clientId": "arn:aws:signin:::devtools/same-device",
        "dpopKey": pem.decode(),
    }
    name = hashlib.sha256(SESSION.encode()).hexdigest()
    return write(user.home / folder / f"{name}.json", json.dumps(token))


def decoded(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


@pytest.mark.parametrize("runner", ["run", "ansible-playbook"])
def test_a_login_session_signs_and_serves_as_a_source_profile(user: User, runner: str) -> None:
    log_in(user, FAR_OFF, "elsewhere")
    user.environment["AWS_LOGIN_CACHE_DIRECTORY"] = "~/elsewhere"
    user.play(task("own"), task("role", profile="prod"), runner=runner)
    assert user.aws.keys() == {"own": "FIRST", "role": "FIRST-login.deploy"}


def test_processes_renew_a_login_session_once_with_proof_of_its_key(user: User) -> None:
    path = log_in(user, LONG_AGO)

    def renew(_: Request) -> Reply:
        # Long enough for the other processes to find the session expired too.
        time.sleep(0.5)
        issued = {"accessToken": session_keys("SECOND"), "refreshToken": "refresh-2"}
        return as_json(issued | {"expiresIn": 900, "tokenType": "aws_sigv4"})

    with Listener(renew) as signin, ThreadPoolExecutor() as pool:
        user.environment["AWS_ENDPOINT_URL_SIGNIN"] = signin.url
        list(pool.map(user.play, [task(name) for name in "abcd"]))
    assert user.aws.keys() == dict.fromkeys("abcd", "SECOND")
    [request] = signin.requests
    assert (request.method, request.path) == ("POST", "/v1/token")
    assert json.loads(request.body) == {
        "clientId": "arn:aws:signin:::devtools/same-device",
        "grantType": "refresh_token",
        "refreshToken": "refresh-1",
    }

    signed, _, signature = request.headers["dpop"].rpartition(".")
    halves = (int.from_bytes(half) for half in (decoded(signature)[:32], decoded(signature)[32:]))
    public = KEY.public_key()
    public.verify(encode_dss_signature(*halves), signed.encode(), ec.ECDSA(hashes.SHA256()))
    header, claims = (json.loads(decoded(part)) for part in signed.split("."))
    point = [int.from_bytes(decoded(header["jwk"].pop(name))) for name in "xy"]
    assert point == [public.public_numbers().x, public.public_numbers().y]
    assert header == {"typ": "dpop+jwt", "alg": "ES256", "jwk": {"kty": "EC", "crv": "P-256"}}
    assert (claims["htm"], claims["htu"]) == ("POST", f"{signin.url}/v1/token")
    assert uuid.UUID(claims["jti"]).version == 4 and isinstance(claims["iat"], int)

    saved = json.loads(path.read_text())
    assert saved["refreshToken"] == "refresh-2"
    assert saved["accessToken"]["accountId"] == "123456789012"
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_login_session_that_has_ended_says_how_to_start_another(user: User) -> None:
    path = log_in(user, LONG_AGO)
    before = path.read_text()
    ended = as_json({"error": "TOKEN_EXPIRED", "message": "refresh-1 has expired"}, 401)
    with Listener(lambda _: ended) as signin:
        user.environment["AWS_ENDPOINT_URL_SIGNIN"] = signin.url
        message = user.play(task("web", profile="prod"))["web"]["msg"]
    assert "TOKEN_EXPIRED" in message and "aws login --profile default" in message
    assert "refresh-1" not in message and path.read_text() == before and not user.aws.requests


# MFA

MFA_PROFILES = (
    f"[profile base]\n{keys('BASE')}[default]\nrole_arn = {ROLES}admin\nsource_profile = base\n"
    "mfa_serial = arn:aws:iam::123456789012:mfa/me\nexternal_id = shop\nduration_seconds = 7200\n"
)
MFA_KEY = "BASE.admin.shop.7200"
QUESTION = "MFA code for arn:aws:iam::123456789012:mfa/me"


def on_terminal(user: User, runner: str, typed: bytes | None) -> tuple[int, str]:
    """Runs tasks in two regions, and answers the question. None sends SIGTERM instead."""
    user.configure(MFA_PROFILES)
    tasks = [
        task(name, region=name) | {"ignore_errors": True} for name in ("eu-west-1", "us-east-2")
    ]
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [user.settle, runner, "-v", write_playbook(user.home / "play.yml", tasks)],
        env=user.environment,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    with process, contextlib.ExitStack() as ending:
        for step, *given in [(os.close, ours), (os.close, theirs), (process.kill,)]:
            ending.callback(step, *given)
        screen, answered, deadline = "", False, time.monotonic() + 120
        while (status := process.poll()) is None or select.select([ours], [], [], 0)[0]:
            assert time.monotonic() < deadline, screen
            if select.select([ours], [], [], 0.05)[0]:
                screen += os.read(ours, 65536).decode(errors="replace")
            if QUESTION in screen and not answered:
                answered = True
                os.write(ours, typed) if typed else process.send_signal(signal.SIGTERM)
        assert termios.tcgetattr(theirs)[3] & termios.ECHO
    return status, screen


def test_an_mfa_code_is_asked_for_once_and_neither_shown_nor_stored(user: User) -> None:
    status, screen = on_terminal(user, "run", f"{MFA_CODE}\n".encode())
    assert status == 0 and screen.count(QUESTION) == 1 and MFA_CODE not in screen
    assert user.aws.keys() == dict.fromkeys(["eu-west-1", "us-east-2"], MFA_KEY)
    folders = [user.home, Path(user.environment["XDG_RUNTIME_DIR"])]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert not any(MFA_KEY.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize(
    ("typed", "sent", "phrase"), [("987650", 1, "is wrong"), ("my password", 0, "six digits")]
)
def test_a_wrong_mfa_code_is_not_quoted_or_asked_for_again(
    user: User, typed: str, sent: int, phrase: str
) -> None:
    _, screen = on_terminal(user, "run", f"{typed}\n".encode())
    assert screen.count(QUESTION) == 1 and phrase in screen and typed not in screen
    assert len(user.aws.requests) == sent


@pytest.mark.parametrize("typed", [b"01\x03", None], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupted_question_leaves_the_terminal_as_it_was(
    user: User, typed: bytes | None
) -> None:
    assert on_terminal(user, "run", typed)[0] == 130
    assert not user.aws.requests


def test_ansibles_tasks_ask_for_no_mfa_code_even_on_a_terminal(user: User) -> None:
    _, screen = on_terminal(user, "ansible-playbook", None)
    assert QUESTION not in screen and "aws sts get-caller-identity --profile default" in screen


@pytest.mark.parametrize("runner", ["run", "ansible-playbook"])
def test_with_no_terminal_the_session_that_the_cli_has_cached_is_used(
    user: User, runner: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    user.configure(MFA_PROFILES)
    message = user.play(task("before"))["before"]["msg"]
    assert "`mfa_serial`" in message and "aws sts get-caller-identity" in message
    assert not user.aws.requests

    # This is how the AWS CLI sets botocore up.
    monkeypatch.setenv("AWS_ENDPOINT_URL", user.aws.url)
    session = botocore.session.Session(profile="default")
    provider = session.get_component("credential_provider").get_provider("assume-role")
    provider.cache = JSONFileCache(str(user.home / ".aws/cli/cache"))
    provider._prompter = lambda _: MFA_CODE
    session.get_credentials().get_frozen_credentials()

    user.play(task("after"), runner=runner)
    user.configure(MFA_PROFILES.replace("admin", "other"))
    user.play(task("another role"))
    assert user.aws.keys() == {"after": MFA_KEY}


# credential_process


def test_a_credential_process_has_the_tasks_environment_and_no_shell(user: User) -> None:
    printed = json.dumps({"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": secret_of("%s")})
    script = write(user.home / "keys.sh", f"printf '{printed}' $STAGE$# $STAGE$#")
    user.configure(f"[default]\ncredential_process = sh {script} ; # two words more\n")
    user.environment["STAGE"] = "TEST"
    user.play(task("outer"), task("own", {"STAGE": "LIVE"}))
    assert user.aws.keys() == {"outer": "TEST5", "own": "LIVE5"}


# The instance's role


@contextlib.contextmanager
def metadata(user: User, token: Callable[[], Reply], roles: str = "web") -> Iterator[Listener]:
    def answer(request: Request) -> Reply:
        if request.method == "PUT":
            return token()
        if request.path == "/latest/meta-data/iam/security-credentials/":
            return Reply(body=roles.encode())
        key = request.path.split("/")[-1] + request.headers.get("x-aws-ec2-metadata-token", "-v1")
        issued = {"AccessKeyId": key, "SecretAccessKey": secret_of(key), "Token": "-token"}
        return as_json(issued | {"Code": "Success", "Expiration": FAR_OFF})

    with Listener(answer) as server:
        user.environment["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = server.url
        user.environment["AWS_EC2_METADATA_DISABLED"] = "false"
        yield server


@pytest.mark.parametrize(
    ("statuses", "key"),
    [([200], "web-v2"), ([429, 503, 200], "web-v2"), *(([it], "web-v1") for it in (403, 404, 405))],
)
def test_the_instances_role_comes_from_either_version_and_past_no_proxy(
    user: User, closed_endpoint: str, statuses: list[int], key: str
) -> None:
    user.configure(f"[profile ci]\nrole_arn = {ROLES}ci\ncredential_source = Ec2InstanceMetadata")
    user.environment |= {"http_proxy": closed_endpoint, "no_proxy": user.aws.url.split("/")[-1]}
    left = iter(statuses)
    with metadata(user, lambda: Reply(next(left, statuses[-1]), b"-v2")):
        user.play(task("own"), task("role", profile="ci"))
    assert user.aws.keys() == {"own": key, "role": f"{key}-token.ci"}


def test_a_token_that_never_arrives_leads_to_version_1(user: User) -> None:
    ended = threading.Event()
    with metadata(user, lambda: Reply(500 if ended.wait(60) else 200)):
        user.play(task("web"))
        ended.set()
    assert user.aws.keys() == {"web": "web-v1"}


def test_version_1_is_not_used_where_it_is_turned_off(user: User) -> None:
    user.configure("[profile strict]\nec2_metadata_v1_disabled = true\n")
    tasks = task("variable", {"AWS_EC2_METADATA_V1_DISABLED": "true"}), task("p", profile="strict")
    with metadata(user, lambda: Reply(404)) as server:
        results = user.play(*tasks)
    assert all("`ec2_metadata_v1_disabled`" in result["msg"] for result in results.values())
    assert {request.method for request in server.requests} == {"PUT"}


def test_neither_of_two_roles_of_an_instance_is_picked(user: User) -> None:
    with metadata(user, lambda: Reply(body=b"-v2"), "web\nadmin"):
        assert "several roles: web, admin" in user.play(task("web"))["web"]["msg"]


@pytest.mark.parametrize("source", ["~/.boto", "AWS_CREDENTIAL_FILE"])
def test_older_files_of_keys_outrank_the_instances_role(user: User, source: str) -> None:
    write(user.home / ".boto", f"[Credentials]\n{keys('boto')}")
    write(user.home / "keys", f"AWSAccessKeyId=ec2\nAWSSecretKey={secret_of('ec2')}\n")
    variables = {source: "~/keys"} if source.isupper() else {}
    with metadata(user, lambda: Reply(body=b"-v2")) as server:
        user.play(task("web", variables))
    assert (user.aws.keys(), server.requests) == ({"web": "ec2" if variables else "boto"}, [])


@pytest.mark.parametrize("runner", ["run", "ansible-playbook"])
def test_a_key_with_a_carriage_return_names_its_variable(user: User, runner: str) -> None:
    user.environment |= {"AWS_ACCESS_KEY_ID": "AKIA", "AWS_SECRET_ACCESS_KEY": "sesame\r"}
    playbook = write_playbook(user.home / "play.yml", [task("web")])
    finished = run([user.settle, runner, playbook], user.environment)
    assert "AWS_SECRET_ACCESS_KEY holds a carriage return" in finished.stdout
    assert finished.returncode == 2 and "sesame" not in finished.stdout and not user.aws.requests
