"""A loopback model API that streams scripted events and remembers what it was sent."""

import json
import threading
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


@dataclass
class Denial:
    """An HTTP error in place of a reply."""

    status: int
    error: Json
    headers: dict[str, str] = field(default_factory=dict)


class MockApi(ThreadingHTTPServer):
    """Answers each POST to `endpoint` with the server-sent events that `reply` gives for its body."""

    def __init__(self, endpoint: str, reply: Callable[[Json], Iterable[Json | str]]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.endpoint, self.reply = endpoint, reply
        self.requests: list[Json] = []
        self.last_headers = ""
        self.denial: Denial | None = None
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def take_requests(self) -> str:
        """The bodies received since the last look, as JSON text."""
        requests, self.requests = self.requests, []
        return json.dumps(requests)


class Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.split("?")[0] != self.server.endpoint:
            self.send_error(404)
            return
        self.server.requests.append(request)
        self.server.last_headers = str(self.headers)
        if self.server.denial:
            self.deny(self.server.denial)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with suppress(ConnectionError):
            for event in self.server.reply(request):
                name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
                data = event if isinstance(event, str) else json.dumps(event)
                self.wfile.write(f"{name}data: {data}\n\n".encode())

    def deny(self, denial: Denial) -> None:
        self.send_response(denial.status)
        for name, value in {"Content-Type": "application/json", **denial.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps({"type": "error", "error": denial.error}).encode())

    def do_GET(self) -> None:
        self.send_error(404)

    def log_message(self, *_arguments: object) -> None:
        pass
