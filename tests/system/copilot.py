#!/usr/bin/env python3
"""A session that the real Copilot CLI wrote and lost comes back, and it resumes it."""

import shutil
from functools import partial

from harness import suite
from harness.xscriptd import Xscriptd
from rigs import chat_completions, headless
from rigs.mock_api import MockApi

KEY = "dummy-key-for-the-local-mock"
SCRIPT = {"PELICAN": {"bash": {"command": "echo HERON", "description": "Print"}}}
xscriptd = Xscriptd()


def test_a_lost_session_resumes_and_the_client_can_read_the_archive() -> None:
    api = MockApi("/v1/chat/completions", partial(chat_completions.reply, SCRIPT))
    variables = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{api.url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": "mock-1",
    }

    def sent_by(*arguments: str) -> str:
        api.take_requests()
        headless.run(["copilot", "--allow-all-tools", "-p", *arguments], variables)
        return api.take_requests()

    with xscriptd.daemon():
        sent_by("Remember PELICAN.")
        xscriptd.wait_until_caught_up()
    (session,) = xscriptd.json("list")
    assert (session["human_turns"], session["tool_calls"], session["unknown_records"]) == (1, 1, 0)
    shutil.rmtree(headless.HOME / ".copilot")

    assert f"--resume={session['id']}" in xscriptd.run("restore", session["id"])
    xscriptd.run("connect", "copilot")
    sent = sent_by("Where were we?", f"--resume={session['id']}")
    assert "PELICAN" in sent and "HERON" in sent and "xscriptd-search" in sent
    xscriptd.run("connect", "copilot", "--remove")
    assert "xscriptd" not in sent_by("Hello.")


if __name__ == "__main__":
    suite.main(tools=["copilot"])
