"""An HTTP proxy that wants a password, and tunnels every connection to one port on loopback."""

import base64
import select
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USER, PASSWORD = "dev", "made-up-proxy-password"


class Proxy(ThreadingHTTPServer):
    def __init__(self, target_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.target_port = target_port
        self.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{self.server_port}"
        self.is_refusing = False
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Tunnel(BaseHTTPRequestHandler):
    server: Proxy

    def tunnel(self) -> None:
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        is_allowed = self.headers["Proxy-Authorization"] == f"Basic {login}" and not self.server.is_refusing
        self.send_response_only(200 if is_allowed else 407)
        self.end_headers()
        if not is_allowed:
            return
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target, suppress(OSError):
            other_end = {self.connection: target, target: self.connection}
            while True:
                readable, _, _ = select.select(other_end, [], [])
                if not (data := readable[0].recv(1 << 16)):
                    return
                other_end[readable[0]].sendall(data)

    do_CONNECT = tunnel
