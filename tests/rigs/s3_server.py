"""SeaweedFS as an S3 server on loopback, behind a relay that counts requests and can hold them up."""

import http.client
import json
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .waiting import wait_until

KEY_ID, SECRET = "MADEUPKEYID", "made-up-secret-for-a-local-server"
BUCKET = "archive"
STATE = Path("/tmp/seaweed")
S3_PORT, FILER_PORT = 8333, 8888


def request(port: int, method: str, path: str, body: bytes = b"", **headers: str) -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, path, body, headers)
    return connection.getresponse()


class S3Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[tuple[str, str, int]] = []
        self.writes_allowed: int | None = None
        self.is_holding = threading.Event()
        STATE.mkdir()
        user = {
            "name": "test",
            "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
            "actions": ["Admin"],
        }
        (STATE / "s3.json").write_text(json.dumps({"identities": [user]}))
        self.start()
        request(FILER_PORT, "POST", f"/buckets/{BUCKET}/").read()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def start(self) -> None:
        flags = [f"-dir={STATE}", "-ip=127.0.0.1", "-s3", f"-s3.config={STATE}/s3.json", "-volume.max=100"]
        flags += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.peers=none"]
        self.process = subprocess.Popen(
            ["weed", "server", *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        wait_until("the S3 server takes writes", self.is_ready, 90)

    def is_ready(self) -> bool:
        with suppress(OSError):
            return bool(request(S3_PORT, "GET", "/").status) and self.plant("../../ready")
        return False

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def plant(self, key: str) -> bool:
        """Write an object without going through S3."""
        path = Path("/buckets", BUCKET, key).resolve()
        return request(FILER_PORT, "PUT", str(path), b"planted").status < 300

    def take_requests(self) -> list[tuple[str, str, int]]:
        """The method, path and size of each request since the last look."""
        requests, self.requests = self.requests, []
        return requests


class Relay(BaseHTTPRequestHandler):
    server: S3Server

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command == "PUT" and self.server.writes_allowed is not None:
            if self.server.writes_allowed == 0:
                self.server.is_holding.set()
                self.rfile.read()
                return
            self.server.writes_allowed -= 1
        self.server.requests.append((self.command, self.path, len(body)))
        with suppress(OSError):
            answer = request(S3_PORT, self.command, self.path, body, **dict(self.headers.items()))
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())

    do_GET = do_PUT = do_DELETE = relay
