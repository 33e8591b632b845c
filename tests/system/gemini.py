#!/usr/bin/env python3
"""Sessions that the real Gemini CLI wrote and cleaned up come back, stay, and resume."""

import json
import re
from pathlib import Path

from harness import suite
from harness.xscriptd import Xscriptd
from rigs.gemini_client import ROOT, Gemini
from rigs.headless import HOME, SHOP

xscriptd = Xscriptd()


def assert_stays_and_resumes(gemini: Gemini, session: str, cwd: Path = SHOP) -> None:
    gemini.ask("Something else.", cwd=cwd)
    assert gemini.ask("Where were we?", "--resume", session, cwd=cwd) == session
    assert "PELICAN" in gemini.api.take_requests()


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
        assert_stays_and_resumes(gemini, session)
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
    gemini.empty_home()
    gemini.ask("Take the name.", cwd=HOME / "other/shop")
    moved = HOME / "moved/shop"
    moved.mkdir(parents=True)
    xscriptd.run("restore", "--pruned", "--map", f"{SHOP}={moved}")
    assert_stays_and_resumes(gemini, session, moved)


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
