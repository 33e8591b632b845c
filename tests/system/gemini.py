#!/usr/bin/env python3
"""Sessions that the real Gemini CLI wrote and cleaned up come back, stay, and resume."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import suite
from harness.xscriptd import Xscriptd
from rigs import headless
from rigs.headless import HOME, SHOP
from rigs.mock_api import Json, MockApi

ROOT = HOME / ".gemini"
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
    "model": {"name": "gemini-2.5-pro"},
    "tools": {"useRipgrep": False},
}
xscriptd = Xscriptd()


def reply(_request: Json) -> Iterator[Json]:
    candidate = {"content": {"role": "model", "parts": [{"text": "Done."}]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 40}}


class Gemini:
    def __init__(self) -> None:
        self.api = MockApi("/v1beta/models/gemini-2.5-pro:streamGenerateContent", reply)
        self.start_afresh()

    def start_afresh(self) -> None:
        shutil.rmtree(ROOT, ignore_errors=True)
        ROOT.mkdir()
        (ROOT / "settings.json").write_text(json.dumps(SETTINGS))

    def ask(self, prompt: str, *flags: str, cwd: Path = SHOP) -> str:
        """Run one turn, which begins with the cleanup, and return the session's id."""
        self.api.take_requests()
        variables = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.api.url}
        return json.loads(headless.run(["gemini", "-o", "json", "-p", prompt, *flags], variables, cwd=cwd))[
            "session_id"
        ]

    def assert_stays_and_resumes(self, session: str, cwd: Path = SHOP) -> None:
        self.ask("Something else.", cwd=cwd)
        assert self.ask("Where were we?", "--resume", session, cwd=cwd) == session
        assert "PELICAN" in self.api.take_requests()


def write_an_old_session(gemini: Gemini) -> tuple[str, Path]:
    session = gemini.ask("Remember PELICAN.")
    (transcript,) = ROOT.glob("tmp/shop/chats/*.jsonl")
    transcript.write_text(re.sub(r'"\d{4}-\d\d-\d\dT', '"2025-01-01T', transcript.read_text()))
    return session, transcript


def test_a_session_that_the_cleanup_took_comes_back_stays_and_resumes() -> None:
    gemini = Gemini()
    with xscriptd.daemon():
        session, transcript = write_an_old_session(gemini)
        xscriptd.wait_until_caught_up()
        assert "1 due for cleanup" in xscriptd.run("status")
        gemini.ask("Something else.")
        assert not transcript.exists() and xscriptd.states("--pruned") == {session: "pruned"}
        xscriptd.run("restore", session)
        gemini.assert_stays_and_resumes(session)
        xscriptd.wait_until_caught_up()
    said = [it["text"] for it in xscriptd.json("show", session) if it["role"] == "human"]
    assert said == ["Remember PELICAN.", "Where were we?"], said


def test_the_older_format_resumes_in_a_moved_project_whose_name_is_taken() -> None:
    gemini = Gemini()
    session, transcript = write_an_old_session(gemini)
    header, *records = map(json.loads, transcript.read_text().splitlines())
    messages = [record for record in records if "id" in record]
    transcript.with_suffix(".json").write_text(json.dumps(header | {"messages": messages}, indent=2))
    transcript.unlink()
    xscriptd.run("sync")
    gemini.start_afresh()
    gemini.ask("Take the name.", cwd=HOME / "other/shop")
    moved = HOME / "moved/shop"
    moved.mkdir(parents=True)
    xscriptd.run("restore", "--pruned", "--map", f"{SHOP}={moved}")
    gemini.assert_stays_and_resumes(session, moved)


def test_the_client_is_offered_the_tools_until_it_is_disconnected() -> None:
    gemini = Gemini()
    xscriptd.run("sync")
    xscriptd.run("connect", "gemini")
    # Without a terminal, the client leaves out each tool that it would have to ask about.
    gemini.ask("Hello.", "--approval-mode", "yolo")
    assert "xscriptd_search" in gemini.api.take_requests()
    xscriptd.run("connect", "gemini", "--remove")
    assert "xscriptd" not in (ROOT / "settings.json").read_text()


if __name__ == "__main__":
    suite.main(tools=["gemini"])
