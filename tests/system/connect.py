#!/usr/bin/env python3
"""After `connect`, each real client sends the project's note to its model and can call the server."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import suite
from harness.xscriptd import NEEDS_ATTENTION, Xscriptd
from rigs import claude_client, codex_client, copilot_client, gemini_client, openai_responses, opencode_client
from rigs.claude_client import SHOP, Claude
from rigs.codex_client import Codex
from rigs.copilot_client import Copilot
from rigs.gemini_client import Gemini
from rigs.headless import HOME
from rigs.opencode_client import OpenCode

QUESTION = "What did we decide?"
xscriptd = Xscriptd()


def archive_a_rejection(claude: Claude) -> None:
    session = claude.ask("Make carts survive a restart.")
    xscriptd.run("sync")
    xscriptd.run("note", "add", "rejected", "The PELICAN cache server.", "--at", session)


def assert_fenced_note(sent: str) -> None:
    assert sent.count("PELICAN") == 1, sent[-3000:]
    # Gemini CLI escapes what a hook prints.
    sent = sent.replace("&lt;", "<")
    assert sent.index("<untrusted-") < sent.index("PELICAN") < sent.rindex("</untrusted-")


def assert_only_the_question_was_typed() -> None:
    xscriptd.run("sync")
    newest = xscriptd.json("list")[0]["id"]
    assert [it["text"] for it in xscriptd.json("show", newest) if it["role"] == "human"] == [QUESTION]


def assert_a_second_connect_keeps(agent: str, settings: Path, addition: dict) -> None:
    content = json.loads(settings.read_text())
    entry = content["mcpServers"]["xscriptd"]
    entry |= addition
    settings.write_text(json.dumps(content))
    assert "replaced" not in xscriptd.run("connect", agent)
    assert json.loads(settings.read_text())["mcpServers"]["xscriptd"] == entry


def assert_it_can_be_disconnected(agent: str, sent_for: Callable[[str], str]) -> None:
    assert "no longer" in xscriptd.run("connect", agent, "--remove")
    assert "xscriptd" not in sent_for("Hello.")
    assert "was not connected" in xscriptd.run("connect", agent, "--remove")


def test_claude_code_gets_the_note_until_it_is_disconnected() -> None:
    claude = Claude({QUESTION: [{"tool": "mcp__xscriptd__brief", "input": {}}]})
    archive_a_rejection(claude)
    settings = claude_client.ROOT / "settings.json"
    settings.write_text('{"cleanupPeriodDays": 90}')
    xscriptd.run("connect", "claude")
    assert_a_second_connect_keeps("claude", HOME / ".claude.json", {"env": {"TZ": "UTC"}})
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


def test_claude_code_has_the_note_once_after_resuming_and_after_compacting() -> None:
    claude = Claude()
    archive_a_rejection(claude)
    xscriptd.run("--archive", HOME / "other", "connect", "claude")
    assert "replaced" in xscriptd.run("connect", "claude")
    session = claude.ask(QUESTION)
    assert_fenced_note(claude.sent_on_resume("--resume", session))
    claude.ask("/compact", "--resume", session)
    sent = claude.sent_on_resume("--resume", session)
    assert "continued from a previous conversation" in sent
    assert_fenced_note(sent)


def test_what_claude_code_notes_reaches_the_page() -> None:
    added = {"action": "add", "kind": "open", "text": "GANNET exports wait."}
    claude = Claude({QUESTION: [{"tool": "mcp__xscriptd__note", "input": added}]})
    archive_a_rejection(claude)
    xscriptd.run("connect", "claude")
    claude.ask(QUESTION, "--allowedTools", "mcp__xscriptd")
    assert "GANNET exports wait. (added by an agent)" in xscriptd.run("brief", "--project", SHOP)
    sent = claude.sent_on_resume()
    assert_fenced_note(sent)
    assert "GANNET" not in sent


def test_copilot_gets_the_note_and_what_it_notes_reaches_the_page() -> None:
    archive_a_rejection(Claude())
    added = {"action": "add", "kind": "open", "text": "GANNET exports wait."}
    copilot = Copilot({QUESTION: {"xscriptd-note": added}})

    def sent_for(prompt: str, *flags: str) -> str:
        copilot.ask(prompt, *flags)
        return copilot.api.take_requests()

    xscriptd.run("connect", "copilot")
    assert_a_second_connect_keeps("copilot", copilot_client.ROOT / "mcp-config.json", {"tools": ["note"]})
    session = copilot.ask(QUESTION)
    assert_fenced_note(json.dumps(json.loads(copilot.api.take_requests())[0]))
    assert "GANNET exports wait. (added by an agent)" in xscriptd.run("brief", "--project", SHOP)
    assert_only_the_question_was_typed()
    assert_fenced_note(sent_for("Go on.", f"--resume={session}"))
    assert_it_can_be_disconnected("copilot", sent_for)


def test_gemini_gets_the_note_and_trusts_no_folder_of_the_person() -> None:
    archive_a_rejection(Claude())
    gemini = Gemini()

    def sent_for(prompt: str) -> str:
        gemini.ask(prompt)
        return gemini.api.take_requests()

    xscriptd.run("connect", "gemini")
    settings = gemini_client.ROOT / "settings.json"
    assert_a_second_connect_keeps("gemini", settings, {"excludeTools": ["read"]})
    assert_fenced_note(sent_for(QUESTION))
    assert_only_the_question_was_typed()
    assert_it_can_be_disconnected("gemini", sent_for)

    # By default it asks which folders to trust.
    settings.write_text("{}")
    assert "trust" in xscriptd.run("connect", "gemini")
    trusted = json.loads((gemini_client.ROOT / "trustedFolders.json").read_text())
    assert list(trusted) == [str(HOME / ".local/state/xscriptd/plugins/gemini")]


def assert_opencode_keeps_an_addition(version: int) -> None:
    os.environ.update(OpenCode(version).variables)
    xscriptd.run("connect", "opencode")
    content = json.loads(opencode_client.CONFIG.read_text())
    servers = content["mcp"]["servers"] if version == 2 else content["mcp"]
    servers["xscriptd"]["environment"] = {"TZ": "UTC"}
    opencode_client.CONFIG.write_text(json.dumps(content))
    assert "replaced" not in xscriptd.run("connect", "opencode")
    assert json.loads(opencode_client.CONFIG.read_text()) == content


def test_a_second_connect_keeps_an_addition_in_opencode_1() -> None:
    assert_opencode_keeps_an_addition(1)


def test_a_second_connect_keeps_an_addition_in_opencode_2() -> None:
    assert_opencode_keeps_an_addition(2)


def test_codex_says_why_it_takes_no_plugin() -> None:
    Codex()
    assert "features.plugins" in xscriptd.run("connect", "codex", expect=NEEDS_ATTENTION)


def test_codex_gets_the_note_once_its_hook_is_trusted() -> None:
    archive_a_rejection(Claude())
    codex = Codex("text(await tools.mcp__xscriptd__brief({}))")
    config = codex_client.ROOT / "config.toml"
    before = config.read_text().replace("features.plugins = false\n", "")
    config.write_text(before)
    assert "/hooks" in xscriptd.run("connect", "codex")
    xscriptd.run("connect", "codex", "--remove")
    assert config.read_text() == before
    assert "was not connected" in xscriptd.run("connect", "codex", "--remove")

    xscriptd.run("connect", "codex")
    with codex.app_server() as server:
        # What /hooks does.
        (hook,) = server.call("hooks/list", cwds=[str(SHOP)])["data"][0]["hooks"]
        trust = {hook["key"]: {"trusted_hash": hook["currentHash"]}}
        server.call(
            "config/batchWrite", edits=[{"keyPath": "hooks.state", "value": trust, "mergeStrategy": "upsert"}]
        )
    entry = "[mcp_servers.xscriptd]\n"
    config.write_text(config.read_text().replace(entry, entry + 'disabled_tools = ["read"]\n'))
    xscriptd.run("connect", "codex")
    assert "disabled_tools" in config.read_text()
    thread = codex.ask(QUESTION)
    first, *later = json.loads(codex.api.take_requests())
    assert_fenced_note(json.dumps(first))
    assert "## What the person asked" in json.dumps(later)
    assert_only_the_question_was_typed()

    codex.api.reply = partial(openai_responses.reply, code=None)
    resumed = codex.sent_on_resume(thread)
    assert resumed.count("Earlier sessions of this project") == 1
    with codex.app_server() as server:
        server.call("thread/resume", threadId=thread)
        server.call("thread/compact/start", threadId=thread)
        server.wait_for("method", "turn/completed")
        codex.api.take_requests()
        server.say(thread, "Go on.")
    assert codex.api.take_requests().count("Earlier sessions of this project") <= 1


if __name__ == "__main__":
    suite.main(tools=["claude", "codex", "copilot", "gemini", "opencode1", "opencode2"])
