"""The real Gemini CLI, talking to a mock."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import headless
from .headless import HOME, SHOP
from .mock_api import Json, MockApi

ROOT = HOME / ".gemini"
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
    "model": {"name": "gemini-2.5-pro"},
    "tools": {"useRipgrep": False},
}


def reply(_request: Json) -> Iterator[Json]:
    candidate = {"content": {"role": "model", "parts": [{"text": "Done."}]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 40}}


class Gemini:
    def __init__(self) -> None:
        self.api = MockApi("/v1beta/models/gemini-2.5-pro:streamGenerateContent", reply)
        self.empty_home()

    def empty_home(self) -> None:
        shutil.rmtree(ROOT, ignore_errors=True)
        ROOT.mkdir()
        (ROOT / "settings.json").write_text(json.dumps(SETTINGS))

    def ask(self, prompt: str, *flags: str, cwd: Path = SHOP) -> str:
        """Run one turn, which begins with the cleanup, and return the session's id."""
        self.api.take_requests()
        variables = {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.api.url,
            # Otherwise it starts twice, to give itself a larger heap.
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        answer = headless.run(["gemini", "-o", "json", "-p", prompt, *flags], variables, cwd=cwd)
        return json.loads(answer)["session_id"]
