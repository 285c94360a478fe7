"""A loopback endpoint that answers from memory."""

import socketserver
import threading
import time
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlsplit


@dataclass
class Tally:
    calls: int = 0
    # Requests that no recorded reply fits.
    misses: int = 0
    busy_seconds: float = 0


class Canned(socketserver.ThreadingTCPServer):
    """While `recording`, it gets each new request's reply from `source`, and keeps it."""

    daemon_threads = True

    def __init__(self, source: str) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.source = urlsplit(source).netloc
        self.recording = True
        self.replies: dict[tuple[str, str, bytes], bytes] = {}
        self.tally = Tally()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, line: str, headers: dict[str, str], body: bytes) -> bytes:
        key = (line, headers.get("x-amz-target", ""), body)
        if key not in self.replies:
            if not self.recording:
                self.tally.misses += 1
                return b"HTTP/1.1 400 Not recorded\r\ncontent-length: 0\r\n\r\n"
            self.replies[key] = self.fetch(line, headers, body)
        return self.replies[key]

    def fetch(self, line: str, headers: dict[str, str], body: bytes) -> bytes:
        method, path, _ = line.split()
        connection = HTTPConnection(self.source)
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        head = [f"HTTP/1.1 {reply.status} {reply.reason}", f"content-length: {len(content)}"]
        head += [
            f"{name}: {value}"
            for name, value in reply.getheaders()
            if name.lower() not in ("connection", "content-length", "transfer-encoding")
        ]
        return "\r\n".join([*head, "", ""]).encode() + content


class Connection(socketserver.StreamRequestHandler):
    """Stays open, and sends each reply in one write. http.server parses headers too slowly."""

    disable_nagle_algorithm = True
    server: Canned

    def handle(self) -> None:
        while line := self.rfile.readline().decode():
            began = time.perf_counter()
            headers = {}
            while header := self.rfile.readline().decode().strip():
                name, _, value = header.partition(":")
                headers[name.lower()] = value.strip()
            body = self.rfile.read(int(headers.get("content-length", 0)))
            reply = self.server.answer(line, headers, body)
            self.server.tally.calls += 1
            self.server.tally.busy_seconds += time.perf_counter() - began
            self.wfile.write(reply)
