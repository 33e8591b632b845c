#!/usr/bin/env python3
"""What the real Copilot CLI writes is understood, and it is offered the tools that read the archive."""

import shutil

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


def test_a_restored_session_of_the_flat_layout_is_resumed_after_the_step_that_is_printed() -> None:
    copilot = Copilot()
    session = copilot.ask("Remember PELICAN.")
    folder = ROOT / "session-state" / session
    (folder / "events.jsonl").rename(folder.with_suffix(".jsonl"))
    shutil.rmtree(folder)
    xscriptd.run("sync")
    shutil.rmtree(ROOT)
    assert f"to session-state/{session}/events.jsonl" in xscriptd.run("restore", session)
    folder.mkdir()
    folder.with_suffix(".jsonl").rename(folder / "events.jsonl")
    assert copilot.ask("Go on.", f"--resume={session}") == session
    assert "PELICAN" in copilot.api.take_requests()
    xscriptd.run("sync")
    (listed,) = xscriptd.json("list")
    assert (listed["state"], listed["human_turns"]) == ("present", 2)


if __name__ == "__main__":
    suite.main(tools=["copilot"])
