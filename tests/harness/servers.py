"""Stand-ins for AWS, on loopback."""

import contextlib
import json
import subprocess
import threading
import urllib.request
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3

from harness.protocols import Reply

# The least that ecs_taskdefinition_info can read.
DEFINITION = {"family": "web", "revision": 1, "status": "ACTIVE", "taskDefinitionArn": "web:1"}
DESCRIBED = Reply(body=json.dumps({"taskDefinition": DEFINITION}).encode())


def client(url, service):
    return boto3.Session().client(service, endpoint_url=url)


class Moto:
    def __init__(self, url):
        self.url = url

    def reset(self):
        urllib.request.urlopen(f"{self.url}/moto-api/reset", data=b"").close()

    def client(self, service):
        return client(self.url, service)


@contextlib.contextmanager
def sandbox(settle, *arguments):
    """Runs `settle sandbox`, and gives its URL."""
    command = [settle, "sandbox", "--port", "0", "--json", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["endpoint_url"]
        finally:
            server.terminate()


@dataclass
class Request:
    headers: dict
    body: bytes
    method: str
    path: str

    @property
    def access_key(self):
        return self.headers["authorization"].partition("Credential=")[2].partition("/")[0]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(headers, body, self.command, self.path)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        self.send_response(reply.status)
        for name, value in (reply.headers | {"content-length": len(reply.body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def do_GET(self):
        self.do_POST()

    def do_PUT(self):
        self.do_POST()

    def do_HEAD(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class Listener(ThreadingHTTPServer):
    """Answers each request with `answer(request)`, and keeps count."""

    request_queue_size = 64

    def __init__(self, answer=lambda _: Reply(400), tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.tls = answer, tls
        self.requests, self.connections = [], 0
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"

    def get_request(self):
        connection, address = super().get_request()
        self.connections += 1
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, address

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
