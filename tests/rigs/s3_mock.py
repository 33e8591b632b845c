"""An S3 server in memory, with the habits of real services that SeaweedFS lacks. It checks no signature."""

import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

BUCKET = "archive"


class MockS3(ThreadingHTTPServer):
    def __init__(self, certificate_and_key: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects: dict[str, bytes] = {}
        self.cold: set[str] = set()
        self.cold_reads = 0
        self.refuses_path_style = False
        self.busy_seconds = 0.0
        self.throttled: list[float] = []
        if certificate_and_key:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate_and_key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def packs(self) -> set[str]:
        return {key for key in self.objects if "/packs/" in key}

    def throttles(self) -> bool:
        """The busy time runs from the first request in it, however late that comes."""
        now = time.monotonic()
        began = self.throttled[0] if self.throttled else now
        is_busy = now - began < self.busy_seconds
        if is_busy:
            self.throttled.append(now)
        return is_busy

    def listing(self, prefix: str) -> bytes:
        entries = (
            f"<Contents><Key>{key}</Key><Size>{len(content)}</Size>"
            "<LastModified>2026-03-01T10:00:00Z</LastModified></Contents>"
            for key, content in sorted(self.objects.items())
            if key.startswith(prefix)
        )
        return f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()


class Handler(BaseHTTPRequestHandler):
    server: MockS3

    def reply(self, status: int, body: bytes = b"") -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.send_header("Last-Modified", "Sun, 01 Mar 2026 10:00:00 GMT")
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def refuse(self, status: int, code: str, message: str) -> None:
        self.reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        is_path_style = not self.headers["Host"].startswith(f"{BUCKET}.")
        key = unquote(url.path).removeprefix(f"/{BUCKET}" if is_path_style else "").lstrip("/")
        if self.server.throttles():
            self.refuse(503, "SlowDown", "Reduce your request rate.")
        elif is_path_style and self.server.refuses_path_style:
            self.refuse(403, "SecondLevelDomainForbidden", "Please use virtual hosted style to access.")
        elif self.command == "PUT":
            self.server.objects[key] = body
            self.reply(200)
        elif self.command == "DELETE":
            self.server.objects.pop(key, None)
            self.reply(204)
        elif not key:
            self.reply(200, self.server.listing(parse_qs(url.query)["prefix"][0]))
        elif key not in self.server.objects:
            self.refuse(404, "NoSuchKey", "There is no such key.")
        elif key in self.server.cold:
            self.server.cold_reads += 1
            self.refuse(403, "InvalidObjectState", "Not valid for the object's storage class.")
        else:
            self.reply(200, self.server.objects[key])

    do_GET = do_PUT = do_DELETE = answer
