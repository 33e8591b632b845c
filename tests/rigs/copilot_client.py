"""The real Copilot CLI, talking to a mock."""

import json
from functools import partial

from . import chat_completions, headless
from .headless import HOME
from .mock_api import MockApi

ROOT = HOME / ".copilot"


class Copilot:
    def __init__(self, script: chat_completions.Script | None = None) -> None:
        self.api = MockApi("/v1/chat/completions", partial(chat_completions.reply, script or {}))
        self.variables = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.api.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy-key-for-the-local-mock",
            "COPILOT_MODEL": "mock-1",
        }

    def ask(self, prompt: str, *flags: str) -> str:
        """Run one turn and return the session's id."""
        self.api.take_requests()
        command = ["copilot", "--allow-all-tools", "--output-format", "json", "-p", prompt, *flags]
        events = headless.run(command, self.variables)
        return json.loads(events.splitlines()[-1])["sessionId"]
