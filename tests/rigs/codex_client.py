"""The real Codex client, talking to a mock."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from . import headless, openai_responses
from .mock_api import Json, MockApi

# Not Path.home(): outside the sandbox, that would be somebody's real sessions.
ROOT = Path("/home/dev/.codex")
SHOP = Path("/home/dev/shop")

CONFIG = """\
model_provider = "mock"
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
wire_api = "responses"
"""


class AppServer:
    """JSON-RPC to `codex app-server`, for what the interactive client does and `codex exec` cannot."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.last_id = 0
        client = {"name": "test_rig", "version": "1"}
        self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self.send({"method": "initialized"})

    def call(self, method: str, **params: object) -> Json:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        answer = self.wait_for("id", self.last_id)
        if "error" in answer:
            raise RuntimeError(f"codex refused {method}: {answer['error']}")
        return answer["result"]

    def say(self, thread: str, prompt: str) -> None:
        self.call("turn/start", threadId=thread, input=[{"type": "text", "text": prompt}])
        self.wait_for("method", "turn/completed")

    def take_back_last_prompt(self, thread: str) -> None:
        """What Esc Esc does: the thread goes on in a new file that points into the old one."""
        turn = self.call("thread/turns/list", threadId=thread, sortDirection="desc")["data"][0]
        self.call("thread/revert", threadId=thread, beforeTurnId=turn["id"])

    def send(self, message: Json) -> None:
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def wait_for(self, key: str, value: object) -> Json:
        return next(message for message in map(json.loads, self.process.stdout) if message.get(key) == value)


class Codex:
    def __init__(self, code: str | None = None) -> None:
        """Given `code`, the model runs that JavaScript before it answers."""
        self.api = MockApi("/v1/responses", partial(openai_responses.reply, code=code))
        SHOP.mkdir(exist_ok=True)
        self.empty_home()

    def empty_home(self) -> None:
        shutil.rmtree(ROOT, ignore_errors=True)
        ROOT.mkdir()
        (ROOT / "config.toml").write_text(CONFIG.format(url=self.api.url))

    def run(self, *arguments: str) -> str:
        return headless.run(["codex", *arguments], {})

    def ask(self, prompt: str, *flags: str) -> str:
        """Run one turn and return the thread's id."""
        events = self.run("exec", "--json", "--skip-git-repo-check", *flags, prompt)
        return json.loads(events.splitlines()[0])["thread_id"]

    def sent_on_resume(self, thread: str) -> str:
        """What the client sends to the model when `thread` is resumed."""
        self.api.take_requests()
        # Given an id that it does not know, Codex may start a new thread instead of failing.
        if self.ask("Where were we?", "resume", thread) != thread:
            raise RuntimeError(f"codex did not resume {thread}")
        return self.api.take_requests()

    @contextmanager
    def app_server(self) -> Iterator[AppServer]:
        pipe, discard = subprocess.PIPE, subprocess.DEVNULL
        command = ["codex", "app-server"]
        with subprocess.Popen(
            command, cwd=SHOP, stdin=pipe, stdout=pipe, stderr=discard, text=True
        ) as process:
            try:
                yield AppServer(process)
            finally:
                process.communicate()

    def picker(self, **filters: str) -> dict[str, str | None]:
        """The name of each thread in the picker, which reads the database and does not scan for files."""
        with self.app_server() as server:
            threads = server.call("thread/list", useStateDbOnly=True, **filters)["data"]
        return {thread["id"]: thread.get("name") for thread in threads}
