#!/usr/bin/env python3
"""After `connect`, each real client sends the project's note to its model and can call the server."""

import json

from harness import suite
from harness.xscriptd import Xscriptd
from rigs import claude_client, codex_client
from rigs.claude_client import SHOP, Claude
from rigs.codex_client import Codex

QUESTION = "What did we decide?"
xscriptd = Xscriptd()


def archive_a_rejection(claude: Claude) -> None:
    session = claude.ask("Make carts survive a restart.")
    xscriptd.run("sync")
    xscriptd.run("note", "add", "rejected", "The PELICAN cache server.", "--at", session)


def assert_fenced_note(sent: str) -> None:
    assert "PELICAN" in sent, sent[-3000:]
    assert sent.index("<untrusted-") < sent.index("PELICAN") < sent.rindex("</untrusted-")


def assert_only_the_question_was_typed() -> None:
    xscriptd.run("sync")
    newest = xscriptd.json("list")[0]["id"]
    assert [it["text"] for it in xscriptd.json("show", newest) if it["role"] == "human"] == [QUESTION]


def test_claude_code_gets_the_note_until_it_is_disconnected() -> None:
    claude = Claude({QUESTION: [{"tool": "mcp__xscriptd__brief", "input": {}}]})
    archive_a_rejection(claude)
    settings = claude_client.ROOT / "settings.json"
    settings.write_text('{"cleanupPeriodDays": 90}')
    for _ in range(2):
        xscriptd.run("connect", "claude")
    claude.api.take_requests()
    claude.ask(QUESTION, "--allowedTools", "mcp__xscriptd")
    first, *later = json.loads(claude.api.take_requests())
    assert_fenced_note(json.dumps(first))
    assert "## What the person asked" in json.dumps(later)
    assert_only_the_question_was_typed()

    xscriptd.run("connect", "claude", "--remove")
    claude.ask("Hello.")
    assert "xscriptd" not in claude.api.take_requests()
    assert {key: it for key, it in json.loads(settings.read_text()).items() if it} == {
        "cleanupPeriodDays": 90
    }


def test_codex_gets_the_note_once_its_hook_is_trusted() -> None:
    archive_a_rejection(Claude())
    codex = Codex("text(await tools.mcp__xscriptd__brief({}))")
    config = codex_client.ROOT / "config.toml"
    before = config.read_text().replace("features.plugins = false\n", "")
    config.write_text(before)
    assert "/hooks" in xscriptd.run("connect", "codex")
    xscriptd.run("connect", "codex", "--remove")
    assert config.read_text() == before

    xscriptd.run("connect", "codex")
    with codex.app_server() as server:
        # What /hooks does.
        (hook,) = server.call("hooks/list", cwds=[str(SHOP)])["data"][0]["hooks"]
        trust = {hook["key"]: {"trusted_hash": hook["currentHash"]}}
        server.call(
            "config/batchWrite", edits=[{"keyPath": "hooks.state", "value": trust, "mergeStrategy": "upsert"}]
        )
    codex.run("exec", "--skip-git-repo-check", QUESTION)
    first, *later = json.loads(codex.api.take_requests())
    assert_fenced_note(json.dumps(first))
    assert "## What the person asked" in json.dumps(later)
    assert_only_the_question_was_typed()


if __name__ == "__main__":
    suite.main(tools=["claude", "codex"])
