"""The real Claude Code client, talking to a mock."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from . import anthropic_messages, headless
from .mock_api import MockApi
from .waiting import wait_until

# Not Path.home(): outside the sandbox, that would be somebody's real sessions.
ROOT = Path("/home/dev/.claude")
SHOP = Path("/home/dev/shop")

# The long output lands in tool-results/, and the agent's work in subagents/.
PROMPT_WITH_SIDECARS = "Add a cart total."
SCRIPT: anthropic_messages.Script = {
    PROMPT_WITH_SIDECARS: [
        {"tool": "Bash", "input": {"command": "seq 1 12000", "description": "Print a long listing"}},
        {"tool": "Agent", "input": {"description": "Review the cart", "prompt": "Review the rounding."}},
        {"text": "Prices stay in integer cents."},
    ],
    "Review the rounding.": [{"text": "No rounding bugs."}],
}


class Claude:
    def __init__(self, script: anthropic_messages.Script = SCRIPT) -> None:
        self.api = MockApi("/v1/messages", partial(anthropic_messages.reply, script))
        self.environment = os.environ | {
            "ANTHROPIC_API_KEY": "dummy-key-for-the-local-mock",
            "ANTHROPIC_BASE_URL": self.api.url,
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }
        SHOP.mkdir(exist_ok=True)

    def ask(self, prompt: str, *flags: str, cwd: Path = SHOP) -> str:
        """Run one headless turn and return the session's id."""
        command = ["claude", "-p", "--output-format", "json", "--allowedTools", "Bash,Agent", *flags]
        return json.loads(headless.run(command, self.environment, cwd=cwd, stdin=prompt))["session_id"]

    def sent_on_resume(self, *flags: str, cwd: Path = SHOP) -> str:
        """What the client sends to the model when a turn is run with `flags`."""
        self.api.take_requests()
        self.ask("Where were we?", *flags, cwd=cwd)
        return self.api.take_requests()

    @contextmanager
    def kept_open(self, *flags: str) -> Iterator[int]:
        """Keep a client waiting for its first prompt; yields its process id."""
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        with subprocess.Popen(
            ["claude", "-p", *streams, *flags],
            cwd=SHOP,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
        ) as client:
            yield client.pid

    def sweep(self, doomed: Path) -> None:
        """Run the client's own retention cleanup until it has deleted `doomed`.

        A headless client sweeps some seconds after it starts, unless `.last-cleanup` is recent.
        """
        marker = ROOT / ".last-cleanup"
        marker.unlink(missing_ok=True)
        with self.kept_open():
            wait_until("Claude Code has swept", lambda: marker.exists() and not doomed.exists(), 40)
