#!/usr/bin/env python3
"""What the real Copilot CLI writes is understood, and it is offered the tools that read the archive."""

from harness import suite
from harness.xscriptd import Xscriptd
from rigs.copilot_client import Copilot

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


if __name__ == "__main__":
    suite.main(tools=["copilot"])
