"""The real Pi, talking to a mock."""

import json
import os
from functools import partial

from . import chat_completions, headless
from .headless import HOME
from .mock_api import MockApi

ROOT = HOME / ".pi/agent"


class Pi:
    def __init__(self) -> None:
        self.api = MockApi("/v1/chat/completions", partial(chat_completions.reply, {}))
        self.variables = {"PI_OFFLINE": "1", "PATH": f"/mnt/node22/bin:{os.environ['PATH']}"}
        provider = {
            "api": "openai-completions",
            "baseUrl": f"{self.api.url}/v1",
            "apiKey": "dummy",
            "models": [{"id": "mock-1"}],
        }
        ROOT.mkdir(parents=True, exist_ok=True)
        (ROOT / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))

    def ask(self, prompt: str, *flags: str) -> str:
        """Run one turn and return the session's id."""
        self.api.take_requests()
        command = ["pi", "--model", "mock/mock-1", "--mode", "json", *flags, "-p", prompt]
        events = headless.run(command, self.variables)
        return json.loads(events.splitlines()[0])["id"]
