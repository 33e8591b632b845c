"""The real OpenCode, in either of its versions, talking to a mock."""

import base64
import json
import os
import sqlite3
import subprocess
import urllib.request
from contextlib import closing
from functools import partial
from pathlib import Path

from . import chat_completions, headless
from .headless import HOME, SHOP
from .mock_api import Json, MockApi

ROOT = HOME / ".local/share/opencode"
CONFIG = HOME / ".config/opencode/opencode.json"
MODEL = {
    "tool_call": True,
    "modalities": {"input": ["text", "image"], "output": ["text"]},
    "limit": {"context": 200000, "output": 8000},
}
PASSWORD = "dummy-password-for-the-local-server"


def query(statement: str, *values: str) -> list[tuple]:
    with closing(sqlite3.connect(ROOT / "opencode.db")) as database, database:
        return database.execute(statement, values).fetchall()


class OpenCode:
    def __init__(self, version: int, script: chat_completions.Script | None = None, **settings: Json) -> None:
        self.version = version
        self.api = MockApi("/v1/chat/completions", partial(chat_completions.reply, script or {}))
        self.variables = {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "PATH": f"/mnt/opencode{version}:{os.environ['PATH']}",
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.api.url}/v1", "apiKey": "dummy"},
            "models": {"mock-1": MODEL},
        }
        CONFIG.parent.mkdir(parents=True, exist_ok=True)
        CONFIG.write_text(json.dumps({"model": "mock/mock-1", "provider": {"mock": provider}, **settings}))

    def run(self, *arguments: str, cwd: Path = SHOP, stdin: str = "") -> str:
        alone = ["--standalone"] if self.version == 2 else []
        return headless.run(["opencode", *arguments, *alone], self.variables, cwd=cwd, stdin=stdin)

    def ask(self, prompt: str, *flags: str, cwd: Path = SHOP) -> str:
        """Run one turn and return the session's id."""
        self.api.take_requests()
        events = self.run("run", "--format", "json", *flags, cwd=cwd, stdin=prompt)
        return json.loads(events.splitlines()[0])["sessionID"]

    def lists(self, session: str, cwd: Path = SHOP) -> bool:
        return session in self.run("session", "list", "--format", "json", cwd=cwd)

    def undo(self, session: str, prompt: str) -> None:
        """What /undo does: it marks the turn, and the next prompt deletes the rows from there on."""
        if self.version == 1:
            route = f"/session/{session}/revert"
            [(message,)] = query("SELECT message_id FROM part WHERE data ->> 'text' = ?", prompt)
        else:
            route = f"/api/session/{session}/revert/stage"
            [(message,)] = query("SELECT id FROM session_message WHERE data ->> 'text' = ?", prompt)
        self.post_to_own_server(route, {"messageID": message})

    def post_to_own_server(self, route: str, body: Json) -> None:
        environment = {**os.environ, **self.variables, "PWD": str(SHOP), "OPENCODE_SERVER_PASSWORD": PASSWORD}
        login = base64.b64encode(f"opencode:{PASSWORD}".encode()).decode()
        headers = {"Content-Type": "application/json", "Authorization": f"Basic {login}"}
        command = ["opencode", "serve", "--hostname", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(
            command, cwd=SHOP, env=environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                url = next(line for line in server.stdout if "listening on" in line).split()[-1]
                request = urllib.request.Request(url + route, json.dumps(body).encode(), headers)
                urllib.request.urlopen(request, timeout=60).close()
            finally:
                server.terminate()
