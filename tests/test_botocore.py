"""For every operation in tools/operations.toml, wire and botocore agree."""

import base64
import functools
import hashlib
import io
import json
import re
import subprocess
import tomllib
import zlib
from urllib.parse import parse_qsl, urlsplit

import botocore.session
import pytest
from botocore import handlers, xform_name
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest, AWSResponse
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ClientError, EndpointResolutionError, EndpointVariantError
from urllib3 import HTTPResponse

from harness import ROOT
from harness.compare import assert_same
from harness.protocols import PROTOCOLS, Reply
from harness.samples import STYLES, TEXTS, Sampler, plain

TABLE = tomllib.loads((ROOT / "tools/operations.toml").read_text())
SERVICES = {name: list(it["operations"]) for name, it in TABLE.items() if name != "things"}
every_operation = pytest.mark.parametrize(
    ("service", "name"), [(service, name) for service in SERVICES for name in SERVICES[service]]
)
SAMPLES = [(seed, style) for seed in range(3) for style in STYLES]

KEYS = Credentials("AKIADUMMY", "dummy/secret+key", "dummy/session+token==")
TIME, SIGNED_TIME = "2027-01-31T09:30:05Z", "20270131T093005Z"
REGION = "eu-west-1"
# Headers that differ between clients, or that the signature's test covers.
UNCOMPARED_HEADERS = {"authorization", "x-amz-date", "user-agent", "content-length", "accept"}
UNCOMPARED_HEADERS |= {"amz-sdk-invocation-id", "amz-sdk-request", "x-amz-content-sha256"}
# botocore rewrites some values for its callers. In settle that is a module's job.
CONVENIENCES = {
    "add_expect_header",
    "base64_encode_user_data",
    "copy_source_sse_md5",
    "decode_console_output",
    "decode_list_object_v2",
    "decode_list_object_versions",
    "fix_route53_ids",
    "handle_copy_source_param",
    "handle_expires_header",
    "inject_presigned_url_rds",
    "json_decode_policies",
    "json_decode_template_body",
    "set_list_objects_encoding_type_url",
    "sse_md5",
}


@functools.cache
def session():
    made = botocore.session.get_session()
    for event, handler, *_ in handlers.BUILTIN_HANDLERS:
        if getattr(handler, "__name__", None) in CONVENIENCES:
            made.unregister(event, handler)
    return made


class Botocore:
    """A client whose requests are kept, and answered, before they reach a socket."""

    def __init__(self, service, region=REGION, fips=False, dual_stack=False, url=None):
        config = Config(
            parameter_validation=False,
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            s3={"us_east_1_regional_endpoint": "regional"},
            retries={"total_max_attempts": 1},
            ignore_configured_endpoint_urls=True,
            use_fips_endpoint=fips,
            use_dualstack_endpoint=dual_stack,
        )
        self.client = session().create_client(
            service,
            region,
            endpoint_url=url,
            aws_access_key_id=KEYS.access_key,
            aws_secret_access_key=KEYS.secret_key,
            aws_session_token=KEYS.token,
            config=config,
        )
        self.client.meta.events.register("before-send", self.answer)
        self.model = self.client.meta.service_model
        self.protocol = PROTOCOLS[self.model.resolved_protocol]

    def answer(self, request, **_):
        body = request.body.read() if hasattr(request.body, "read") else request.body or b""
        self.request = {
            "method": request.method,
            "url": request.url,
            "headers": {
                name.lower(): value.decode() if isinstance(value, bytes) else value
                for name, value in request.headers.items()
            },
            "body": body.encode() if isinstance(body, str) else body,
        }
        raw = HTTPResponse(io.BytesIO(self.reply.body), preload_content=False)
        return AWSResponse(request.url, self.reply.status, self.reply.headers, raw)

    def call(self, name, given, reply):
        self.reply = reply
        try:
            output = getattr(self.client, xform_name(name))(**given)
        except ClientError as refusal:
            error, about = refusal.response["Error"], refusal.response["ResponseMetadata"]
            return self.request, {
                "error": {
                    "status": about["HTTPStatusCode"],
                    "code": error["Code"],
                    "message": error["Message"],
                    "request_id": about["RequestId"],
                }
            }
        del output["ResponseMetadata"]
        output |= {name: body.read() for name, body in output.items() if hasattr(body, "read")}
        return self.request, {"output": plain(output)}

    def sample(self, name, seed=0, style="full"):
        """An input, an output, and the reply that carries the output."""
        operation = self.model.operation_model(name)
        given, output = (
            Sampler(f"{name} {seed}", style, fractional_times).value(shape) if shape else {}
            for shape, fractional_times in [
                (operation.input_shape, False),
                (operation.output_shape, True),
            ]
        )
        return given, output, self.protocol.reply(operation, output)


oracle = functools.cache(Botocore)


@pytest.fixture(scope="module")
def wire(binaries):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([binaries / "examples/bridge"], env={}, **pipes) as bridge:

        def call(service, name, given, reply, **variables):
            environment = {
                "AWS_ACCESS_KEY_ID": KEYS.access_key,
                "AWS_SECRET_ACCESS_KEY": KEYS.secret_key,
                "AWS_SESSION_TOKEN": KEYS.token,
                "AWS_EC2_METADATA_DISABLED": "true",
                "AWS_REGION": REGION,
            }
            line = {
                "service": service,
                "operation": name,
                "input": plain(given),
                "environment": environment | variables,
                "time": TIME,
                "reply": vars(reply) | {"body": list(reply.body)},
            }
            bridge.stdin.write(json.dumps(line).encode() + b"\n")
            bridge.stdin.flush()
            answer = json.loads(bridge.stdout.readline())
            request = answer["request"]
            # The bridge signs every call, where settle asks for credentials without any.
            if (
                "headers" in request
                and oracle(service).model.operation_model(name).auth_type == "none"
            ):
                del request["headers"]["x-amz-security-token"]
                request["headers"]["authorization"] = None
            return request | {"body": bytes(request.get("body", []))}, answer["reading"]

        yield call


def address(request):
    url = urlsplit(request["url"])
    query = sorted(parse_qsl(url.query, keep_blank_values=True))
    return [url.scheme, url.netloc, url.path or "/", query]


def scope(request):
    """The region and the service that a request is signed for."""
    signature = request["headers"].get("authorization")
    return signature and re.search(r"/\d{8}/(.+?)/(.+?)/aws4_request", signature).groups()


def essentials(request, protocol):
    assert "refused" not in request, request["refused"]
    headers = request["headers"]
    # Equal documents can differ in their bytes, so each side's checksum is held to its own.
    if "x-amz-sdk-checksum-algorithm" in headers:
        checksum = base64.b64encode(zlib.crc32(request["body"]).to_bytes(4)).decode()
        headers = headers | {"x-amz-checksum-crc32": headers["x-amz-checksum-crc32"] == checksum}
    return {
        "method": request["method"],
        "address": address(request),
        "scope": scope(request),
        "headers": {name: headers[name] for name in headers.keys() - UNCOMPARED_HEADERS},
        "body": protocol.parse_request(request["body"]),
    }


def assert_signed_as_botocore_would(request):
    if not scope(request):
        return
    region, service = scope(request)
    headers = dict(request["headers"])
    authorization = headers.pop("authorization")
    assert headers["x-amz-date"] == SIGNED_TIME
    if service == "s3":
        assert headers["x-amz-content-sha256"] == hashlib.sha256(request["body"]).hexdigest()
    unsigned = AWSRequest(request["method"], request["url"], headers, request["body"])
    unsigned.context["timestamp"] = SIGNED_TIME
    signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(KEYS, service, region)
    text = signer.string_to_sign(unsigned, signer.canonical_request(unsigned))
    assert authorization == (
        f"AWS4-HMAC-SHA256 Credential={signer.scope(unsigned)}, "
        f"SignedHeaders={signer.signed_headers(signer.headers_to_sign(unsigned))}, "
        f"Signature={signer.signature(text, unsigned)}"
    )


@every_operation
def test_requests_and_signatures_are_the_same(wire, service, name):
    theirs = oracle(service)
    for seed, style in SAMPLES:
        given, _, reply = theirs.sample(name, seed, style)
        request, _ = wire(service, name, given, reply)
        expected, _ = theirs.call(name, given, reply)
        assert_same(essentials(request, theirs.protocol), essentials(expected, theirs.protocol))
        assert_signed_as_botocore_would(request)


@every_operation
def test_replies_read_the_same(wire, service, name):
    theirs = oracle(service)
    for seed, style in SAMPLES:
        given, output, reply = theirs.sample(name, seed, style)
        _, expected = theirs.call(name, given, reply)
        # Otherwise both could agree on reading nothing.
        assert_same(expected, {"output": plain(output)})
        assert_same(wire(service, name, given, reply)[1], expected)


@every_operation
def test_errors_read_the_same(wire, service, name):
    theirs = oracle(service)
    given, _, _ = theirs.sample(name, style="sparse")
    shapes = theirs.model.operation_model(name).error_shapes
    codes = [shape.error_code for shape in shapes] + ["InvalidThing.NotFound", "Throttling"]
    for index, code in enumerate(codes):
        message = " ".join(TEXTS).strip()
        for reply in theirs.protocol.errors(code, message, [409, 403, 404, 503][index % 4]):
            _, expected = theirs.call(name, given, reply)
            assert expected["error"]["code"] == code
            assert_same(wire(service, name, given, reply)[1], expected)


def regions():
    """Every region that botocore knows, and in each partition one that it does not."""
    for partition in session().get_data("partitions")["partitions"]:
        known = [region for region in partition["regions"] if region[-1].isdigit()]
        yield from [*known, known[0][:-1] + "42"]


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize("fips", [False, True], ids=["", "fips"])
@pytest.mark.parametrize("dual_stack", [False, True], ids=["", "dual_stack"])
def test_endpoints_and_signing_regions_are_the_same(wire, service, fips, dual_stack):
    name = SERVICES[service][0]
    given, _, reply = oracle(service).sample(name, style="sparse")
    switches = {
        "AWS_USE_FIPS_ENDPOINT": json.dumps(fips),
        "AWS_USE_DUALSTACK_ENDPOINT": json.dumps(dual_stack),
    }
    ours, theirs = {}, {}
    for region in regions():
        request, _ = wire(service, name, given, reply, AWS_REGION=region, **switches)
        ours[region] = None if "refused" in request else [address(request), scope(request)]
        try:
            request, _ = Botocore(service, region, fips, dual_stack).call(name, given, reply)
            theirs[region] = [address(request), scope(request)]
        except EndpointResolutionError:
            theirs[region] = None
        except EndpointVariantError:
            # An older table stops botocore from making a client, before it reads the rules.
            del ours[region]
    assert_same(ours, theirs)


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:4566",
        "http://[::1]:4566/",
        "https://localhost:443",
        "https://localhost:8443/behind/a-proxy/",
        "https://localhost/prefix",
    ],
)
def test_a_given_endpoint_is_used_the_same(wire, service, url):
    name = SERVICES[service][0]
    theirs = Botocore(service, url=url)
    given, _, reply = theirs.sample(name, style="sparse")
    request, _ = wire(service, name, given, reply, AWS_ENDPOINT_URL=url)
    expected, _ = theirs.call(name, given, reply)
    assert_same(essentials(request, theirs.protocol), essentials(expected, theirs.protocol))
    assert_signed_as_botocore_would(request)


@pytest.mark.parametrize("service", SERVICES)
def test_a_proxys_error_page_keeps_its_status(wire, service):
    name = SERVICES[service][0]
    given, _, _ = oracle(service).sample(name, style="sparse")
    reply = Reply(502, b"<html><body>Bad Gateway</body></html>", {})
    error = wire(service, name, given, reply)[1]["error"]
    assert (error["status"], error["message"]) == (502, "Bad Gateway")
