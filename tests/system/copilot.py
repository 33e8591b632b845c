#!/usr/bin/env python3
"""What the real Copilot CLI writes is understood, and it is offered the tools that read the archive."""

import json
import shutil
from uuid import uuid4

from harness import suite
from harness.xscriptd import Xscriptd
from rigs.copilot_client import ROOT, Copilot

xscriptd = Xscriptd()


def test_a_session_is_understood_and_the_client_can_read_the_archive() -> None:
    copilot = Copilot({"PELICAN": {"bash": {"command": "echo HERON", "description": "Print"}}})
    xscriptd.run("sync")
    xscriptd.run("connect", "copilot")
    with xscriptd.daemon():
        copilot.ask("Remember PELICAN.")
        xscriptd.wait_until_caught_up()
    assert "xscriptd-search" in copilot.api.take_requests()
    (session,) = xscriptd.json("list")
    assert (session["human_turns"], session["tool_calls"], session["unknown_records"]) == (1, 1, 0)

    xscriptd.run("connect", "copilot", "--remove")
    copilot.ask("Hello.")
    assert "xscriptd" not in copilot.api.take_requests()


def test_a_restored_session_of_the_flat_layout_is_resumed() -> None:
    copilot = Copilot()
    session = copilot.ask("Remember PELICAN.")
    folder = ROOT / "session-state" / session
    (folder / "events.jsonl").rename(folder.with_suffix(".jsonl"))
    shutil.rmtree(folder)
    xscriptd.run("sync")
    shutil.rmtree(ROOT)
    assert_resumed_after_restore(copilot, session)


def test_a_restored_document_is_resumed_also_from_within_an_event() -> None:
    copilot = Copilot()
    time = {"timestamp": "2025-10-01T10:00:00.000Z"}
    call = {"callId": "a", "name": "bash", "arguments": {"command": "ls"}, **time}
    timeline = [
        {"type": "user", "text": "Remember PELICAN.", **time},
        {"type": "tool_call_requested", **call},
        {"type": "tool_call_completed", "result": {"type": "success", "log": "EGRET"}, **call},
        {"type": "tool_call_completed", "result": {"type": "rejected"}, **call, "callId": "b"},
        {"type": "copilot", "text": "HERON", **time},
    ]
    for is_imported in (False, True):
        session = str(uuid4())
        start = {"sessionId": session, "startTime": time["timestamp"]}
        document = {**start, "chatMessages": [], "timeline": timeline}
        path = ROOT / "history-session-state" / f"session_{session}_1759312800000.json"
        text = json.dumps(document, indent=2)
        if is_imported:
            start |= {"version": 1, "producer": "copilot-agent", "copilotVersion": "0.0.342"}
            first = {"type": "session.start", "data": start, "id": str(uuid4()), "parentId": None, **time}
            second = {"type": "session.import_legacy", "data": {"legacySession": document}, **time}
            second |= {"id": str(uuid4()), "parentId": first["id"]}
            path = ROOT / "session-state" / f"{session}.jsonl"
            text = f"{json.dumps(first)}\n{json.dumps(second)}\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        xscriptd.run("sync")
        requests = assert_resumed_after_restore(copilot, session)
        assert "EGRET" in requests
        assert "HERON" in requests


def assert_resumed_after_restore(copilot: Copilot, session: str) -> str:
    xscriptd.run("restore", session)
    assert copilot.ask("Go on.", f"--resume={session}") == session
    requests = copilot.api.take_requests()
    assert "PELICAN" in requests
    xscriptd.run("sync")
    (listed,) = [row for row in xscriptd.json("list") if row["id"] == session]
    assert (listed["state"], listed["human_turns"]) == ("present", 2)
    return requests


if __name__ == "__main__":
    suite.main(tools=["copilot"])
