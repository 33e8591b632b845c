#!/usr/bin/env python3
"""The real clients write a brief in one request, read no local file, and leave nothing to archive."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import suite
from harness.transcripts import age
from harness.trees import assert_same, read_tree
from harness.xscriptd import NEEDS_ATTENTION, Xscriptd
from rigs import anthropic_messages, claude_client, codex_client, openai_responses
from rigs.mock_api import Json, MockApi

SESSION = "00000000-0000-4000-8000-000000000001"
PROJECT = claude_client.ROOT / "projects/-home-dev-shop"
PRIVATE = Path("/home/dev/private.txt")
ANSWER = '- They are frugal. [L1] "No Redis, please"\n- Invented. [L1] "I love Postgres"'


def archive_a_session() -> None:
    PRIVATE.write_text("PRIVATE_TEXT")
    message = {"role": "user", "content": f"No Redis, please. See @{PRIVATE} for why."}
    record = {"type": "user", "uuid": "1", "sessionId": SESSION, "cwd": "/home/dev/shop", "message": message}
    PROJECT.mkdir(parents=True)
    (PROJECT / f"{SESSION}.jsonl").write_text(json.dumps(record) + "\n")
    Xscriptd().run("sync")


def assert_one_clean_call(xscriptd: Xscriptd, model: str, api: MockApi) -> None:
    page = xscriptd.run("brief", SESSION, "--model", model)
    assert "frugal" in page and page.count("UNVERIFIED") == 1, page
    assert len(api.requests) == 1, len(api.requests)
    sent = api.take_requests()
    assert f"@{PRIVATE}" in sent and "PRIVATE_TEXT" not in sent
    xscriptd.run("sync")
    assert xscriptd.states() == {SESSION: "present"}
    assert xscriptd.json("brief", SESSION, "--kept")["model"] == model


def test_claude_writes_it_and_runs_no_cleanup() -> None:
    claude = claude_client.Claude()
    claude.api.reply = partial(anthropic_messages.reply, {"No Redis": [{"text": ANSWER}]})
    archive_a_session()
    (claude_client.ROOT / "CLAUDE.md").write_text("PRIVATE_TEXT")
    age(PROJECT, days=40)
    before = read_tree(PROJECT.parent)
    assert_one_clean_call(Xscriptd(variables=claude.environment), "claude", claude.api)
    assert_same(read_tree(PROJECT.parent), before)
    assert not (claude_client.ROOT / ".last-cleanup").exists()


def test_claude_without_a_login_gives_the_plain_brief() -> None:
    archive_a_session()
    output = Xscriptd().run("brief", SESSION, "--model", "claude", expect=NEEDS_ATTENTION)
    assert "No Redis" in output and "logged in" in output and "it reported" in output, output


def test_codex_writes_it_and_leaves_no_rollout() -> None:
    def reply(request: Json) -> Iterator[Json]:
        for event in openai_responses.reply(request):
            if "item" in event:
                event["item"]["content"][0]["text"] = ANSWER
            yield event

    codex = codex_client.Codex()
    codex.api.reply = reply
    archive_a_session()
    assert_one_clean_call(Xscriptd(), "codex", codex.api)
    assert not list(codex_client.ROOT.rglob("rollout-*"))


if __name__ == "__main__":
    suite.main(tools=["claude", "codex"])
