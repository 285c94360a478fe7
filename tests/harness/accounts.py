"""A stand-in for the services that give out credentials, which checks every signature."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness.protocols import Reply
from harness.servers import DESCRIBED, Listener, Request

MODULE = "community.aws.ecs_taskdefinition_info"
ROLES = "arn:aws:iam::123456789012:role/"
SSO_TOKEN = "signed-in"
MFA_CODE = "012345"
FAR_OFF = "2099-01-01T00:00:00Z"
# The names that each side makes up for a session.
MADE_UP = re.compile(r"(botocore-session|settle|web-identity-token)-\d+")


class Signer(NamedTuple):
    key: str
    token: str | None
    region: str


def secret_of(key: str) -> str:
    return f"secret-{key}"


def keys(key: str) -> str:
    return f"aws_access_key_id = {key}\naws_secret_access_key = {secret_of(key)}\n"


def as_json(document: object, status: int = 200) -> Reply:
    return Reply(status, json.dumps(document).encode())


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def save_sso_token(home: Path, name: str, **members: str) -> Path:
    token = {"accessToken": SSO_TOKEN, "expiresAt": FAR_OFF} | members
    path = home / f".aws/sso/cache/{hashlib.sha1(name.encode()).hexdigest()}.json"
    return write(path, json.dumps(token))


def without_account(environment: Mapping[str, str]) -> dict[str, str]:
    unset = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_DEFAULT_REGION"}
    return {name: value for name, value in environment.items() if name not in unset}


def signer_of(request: Request) -> Signer | None:
    """None unless the request is signed with the secret that goes with its key."""
    pattern = r"\S+ Credential=([\w.-]+)/\d+/([\w-]+)/(\w+)/\w+, \w+=(\S+), Signature=(\w+)"
    parts = re.fullmatch(pattern, request.headers.get("authorization", ""))
    if not parts:
        return None
    key, region, service, names, signature = parts.groups()
    headers = {name: request.headers[name] for name in names.split(";")}
    signed = AWSRequest(request.method, f"http://{headers['host']}{request.path}", headers)
    signed.data, signed.context["timestamp"] = request.body, headers["x-amz-date"]
    auth = SigV4Auth(Credentials(key, secret_of(key)), service, region)
    text = auth.string_to_sign(signed, auth.canonical_request(signed))
    signer = Signer(key, request.headers.get("x-amz-security-token"), region)
    return signer if signature == auth.signature(text, signed) else None


def refusal(message: str) -> Reply:
    error = f"<Error><Code>AccessDenied</Code><Message>{message}</Message></Error>"
    return Reply(403, f"<ErrorResponse>{error}</ErrorResponse>".encode())


class Accounts(Listener):
    """A key that it gives out spells out how it was come by: `BASE.deploy` is the role `deploy`,
    assumed with the key `BASE`."""

    def __init__(self) -> None:
        super().__init__(self.reply)
        # By the task definition that was asked for.
        self.signers: dict[str, Signer] = {}

    def reply(self, request: Request) -> Reply:
        if request.path.startswith("/federation/credentials"):
            return self.sso(request)
        signer = signer_of(request)
        if request.body.startswith(b"Action="):
            return self.sts(signer, dict(parse_qsl(request.body.decode(), keep_blank_values=True)))
        if not signer:
            return as_json({"__type": "InvalidSignatureException", "message": "no"}, 403)
        self.signers[json.loads(request.body)["taskDefinition"]] = signer
        return DESCRIBED

    def sso(self, request: Request) -> Reply:
        asked = dict(parse_qsl(urlsplit(request.path).query))
        key = f"SSO.{asked['account_id']}.{asked['role_name']}"
        if request.headers["x-amz-sso_bearer_token"] != SSO_TOKEN:
            return as_json({"__type": "UnauthorizedException", "message": "no"}, 401)
        issued = {"accessKeyId": key, "secretAccessKey": secret_of(key), "sessionToken": "sso"}
        return as_json({"roleCredentials": issued | {"expiration": 4_000_000_000_000}})

    def sts(self, signer: Signer | None, asked: dict[str, str]) -> Reply:
        action = asked["Action"]
        caller = asked.get("WebIdentityToken") or (signer and signer.key + (signer.token or ""))
        if "SerialNumber" in asked and asked["TokenCode"] != MFA_CODE:
            return refusal(f"The code {asked['TokenCode']} is wrong")
        parts = [
            caller,
            asked["RoleArn"].removeprefix(ROLES),
            MADE_UP.sub("", asked["RoleSessionName"]),
            asked.get("ExternalId"),
            asked.get("DurationSeconds"),
        ]
        key = ".".join(part for part in parts if part)
        if not caller or not re.fullmatch(r"[\w.-]+", key):
            return refusal("Not allowed")
        issued = (
            f"<AccessKeyId>{key}</AccessKeyId><SecretAccessKey>{secret_of(key)}</SecretAccessKey>"
            f"<SessionToken>role</SessionToken><Expiration>{FAR_OFF}</Expiration>"
        )
        result = f"<{action}Result><Credentials>{issued}</Credentials></{action}Result>"
        return Reply(body=f"<{action}Response>{result}</{action}Response>".encode())

    def keys(self) -> dict[str, str]:
        return {name: signer.key for name, signer in self.signers.items()}


def task(
    name: str, variables: Mapping[str, object] | None = None, **options: str
) -> dict[str, Any]:
    """One call, whose signer is noted under `name`."""
    environment = {variable: str(value) for variable, value in (variables or {}).items()}
    return {"name": name, MODULE: {"task_definition": name} | options, "environment": environment}
