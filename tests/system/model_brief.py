#!/usr/bin/env python3
"""The real clients answer in one request, send it where the person would, and run nothing of theirs."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from harness import suite
from harness.transcripts import age
from harness.trees import assert_same, read_tree
from harness.xscriptd import NEEDS_ATTENTION, Xscriptd
from rigs import anthropic_messages, claude_client, codex_client, openai_responses
from rigs.mock_api import Denial, Json, MockApi
from rigs.waiting import wait_until

SESSION = "00000000-0000-4000-8000-000000000001"
PROJECT = claude_client.ROOT / "projects/-home-dev-shop"
HOME = Path("/home/dev")
PRIVATE = HOME / "private.txt"
CONFIG = HOME / ".config/xscriptd/config.toml"
RAN = HOME / "a-program-of-theirs-ran"
KEY = "dummy-key-for-the-local-mock"
ANSWER = (
    '{"kind": "rejected", "text": "They are frugal.", '
    '"evidence": [{"line": 1, "quote": "No Redis, please"}]}\n'
    '{"kind": "decided", "text": "Invented.", "evidence": [{"line": 1, "quote": "I love Postgres"}]}'
)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def archive_a_session() -> None:
    PRIVATE.write_text("PRIVATE_TEXT")
    message = {"role": "user", "content": f"No Redis, please. See @{PRIVATE} for why."}
    record = {"type": "user", "uuid": "1", "sessionId": SESSION, "cwd": "/home/dev/shop", "message": message}
    write(PROJECT / f"{SESSION}.jsonl", json.dumps(record) + "\n")
    Xscriptd().run("sync")


def answering_claude() -> claude_client.Claude:
    return claude_client.Claude({"": [{"text": ANSWER}]})


def answering_codex() -> codex_client.Codex:
    def reply(request: Json) -> Iterator[Json]:
        for event in openai_responses.reply(request):
            if "item" in event:
                event["item"]["content"][0]["text"] = ANSWER
            yield event

    codex = codex_client.Codex()
    codex.api.reply = reply
    return codex


def gateway_settings(gateway: MockApi, **more: object) -> str:
    return json.dumps({"env": {"ANTHROPIC_BASE_URL": gateway.url}, "apiKeyHelper": f"echo {KEY}", **more})


def ask(xscriptd: Xscriptd, model: str, api: MockApi) -> Json:
    """The one request that a brief takes."""
    assert "frugal" in xscriptd.run("brief", SESSION, "--model", model, "--refresh")
    [request] = json.loads(api.take_requests())
    return request


def failure(xscriptd: Xscriptd, model: str) -> str:
    return xscriptd.run("brief", SESSION, "--model", model, expect=NEEDS_ATTENTION)


def assert_one_clean_call(xscriptd: Xscriptd, model: str, api: MockApi) -> str:
    page = xscriptd.run("brief", SESSION, "--model", model)
    assert "frugal" in page and page.count("UNVERIFIED") == 1, page
    assert len(api.requests) == 1, len(api.requests)
    sent = api.take_requests()
    assert f"@{PRIVATE}" in sent and "PRIVATE_TEXT" not in sent
    assert not RAN.exists()
    xscriptd.run("sync")
    assert xscriptd.states() == {SESSION: "present"}
    assert xscriptd.json("brief", SESSION, "--kept")["model"] == model
    return sent


def test_claude_writes_it_and_runs_no_cleanup_and_nothing_of_theirs() -> None:
    def slowly(request: Json) -> Iterator[Json]:
        # A client sweeps some seconds after it starts, so the answer waits until a later one has.
        later = claude_client.Claude()
        later.environment["CLAUDE_CONFIG_DIR"] = f"{HOME}/later"
        with later.kept_open():
            wait_until("a later client has swept", (HOME / "later/.last-cleanup").exists, 40)
        return anthropic_messages.reply({"": [{"text": ANSWER}]}, request)

    claude = answering_claude()
    claude.api.reply = slowly
    archive_a_session()
    hook = [{"hooks": [{"type": "command", "command": f"touch {RAN}"}]}]
    settings = {
        "cleanupPeriodDays": 7,
        "hooks": dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"], hook),
        "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "", "DISABLE_PROMPT_CACHING": "0"},
    }
    servers = {"theirs": {"command": "touch", "args": [str(RAN)]}}
    write(claude_client.ROOT / "settings.json", json.dumps(settings))
    write(claude_client.ROOT / "CLAUDE.md", "PRIVATE_TEXT")
    write(HOME / ".claude.json", json.dumps({"verbose": True, "mcpServers": servers}))
    age(PROJECT, days=40)
    before = read_tree(PROJECT.parent)
    sent = assert_one_clean_call(Xscriptd(variables=claude.environment), "claude", claude.api)
    assert "cache_control" not in sent
    assert_same(read_tree(PROJECT.parent), before)
    assert not (claude_client.ROOT / ".last-cleanup").exists()


def test_claude_goes_to_the_gateway_in_the_settings() -> None:
    other, gateway = answering_claude().api, answering_claude().api
    archive_a_session()
    xscriptd = Xscriptd(variables={"ANTHROPIC_BASE_URL": other.url})
    write(claude_client.ROOT / "settings.json", gateway_settings(gateway))
    ask(xscriptd, "claude", gateway)
    assert KEY in gateway.last_headers

    write(claude_client.ROOT / "settings.json", gateway_settings(gateway) + ",")
    assert "settings.json; mend it" in failure(xscriptd, "claude:haiku")
    assert not other.requests and not gateway.requests

    write(claude_client.ROOT / "settings.json", gateway_settings(other))
    write(HOME / "work/settings.json", gateway_settings(gateway))
    ask(Xscriptd(variables={"CLAUDE_CONFIG_DIR": "work"}), "claude", gateway)
    write(CONFIG, f"[models.claude]\nenv.ANTHROPIC_BASE_URL = '{gateway.url}'")
    ask(xscriptd, "claude:haiku", gateway)
    assert not other.requests


def test_claude_means_sonnet_unless_another_is_named() -> None:
    claude = answering_claude()
    archive_a_session()
    xscriptd = Xscriptd(variables=claude.environment)
    for settings, name, expected in [
        ({}, "claude", "sonnet"),
        ({"model": "opus"}, "claude", "opus"),
        ({"model": "opus"}, "claude:haiku", "haiku"),
        ({"model": "opus", "env": {"ANTHROPIC_MODEL": "haiku"}}, "claude", "haiku"),
    ]:
        write(claude_client.ROOT / "settings.json", json.dumps(settings))
        assert expected in ask(xscriptd, name, claude.api)["model"], (settings, name)


def test_claude_without_a_login_gives_the_plain_brief() -> None:
    archive_a_session()
    output = failure(Xscriptd(), "claude")
    assert "No Redis" in output and "logged in" in output and "it reported" in output, output


def end_of_limit(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("the limit ends at %Y-%m-%d %H:%M")


def test_claude_says_why_it_has_no_answer() -> None:
    claude = answering_claude()
    archive_a_session()
    subscription = {"ANTHROPIC_BASE_URL": claude.api.url, "CLAUDE_CODE_OAUTH_TOKEN": KEY}
    xscriptd, end = Xscriptd(variables=subscription), int(time.time()) + 7200
    limit = {"status": "rejected", "reset": str(end), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    claude.api.denial = Denial(429, {"type": "rate_limit_error", "message": "Wait"}, headers)
    output = " ".join(failure(xscriptd, "claude").split())
    assert "5-hour limit" in output and end_of_limit(end) in output, output
    claude.api.denial = Denial(400, {"type": "invalid_request_error", "message": "prompt is too long"})
    assert "Prompt is too long" in failure(xscriptd, "claude")


def test_codex_writes_it_and_leaves_no_rollout_and_runs_nothing_of_theirs() -> None:
    codex = answering_codex()
    archive_a_session()
    config = codex_client.ROOT / "config.toml"
    notify = f"notify = ['sh', '-c', 'touch {RAN}']\nmodel = 'gpt-6-luna'\n"
    server = f"[mcp_servers.'their.own']\ncommand = 'touch'\nargs = ['{RAN}']\nrequired = true\n"
    config.write_text(notify + config.read_text() + server)
    sent = assert_one_clean_call(Xscriptd(), "codex", codex.api)
    assert json.loads(sent)[0]["model"] == "gpt-6-luna"
    assert "view_image" not in sent and "spawn_agent" not in sent
    assert ask(Xscriptd(), "codex:another", codex.api)["model"] == "another"
    assert not list(codex_client.ROOT.rglob("rollout-*"))


def test_codex_says_why_it_has_no_answer() -> None:
    codex = answering_codex()
    archive_a_session()
    for end in (int(time.time()) + 120, int(time.time()) + 200_000):
        codex.api.denial = Denial(429, {"type": "usage_limit_reached", "resets_at": end})
        output = " ".join(failure(Xscriptd(), "codex").split())
        assert "usage limit" in output and end_of_limit(end + 60) in output, output
    codex.api.denial = Denial(400, {"code": "context_length_exceeded", "message": "Too long"})
    assert "context window" in failure(Xscriptd(), "codex")
    with (codex_client.ROOT / "config.toml").open("a") as config:
        config.write("env_key = 'MISSING_KEY'\n")
    assert "MISSING_KEY" in failure(Xscriptd(), "codex")


def assert_the_service_calls(model: str, api: MockApi, variables: dict[str, str]) -> None:
    """Installs from a shell with `variables`, and runs the daemon without them, as a service manager does."""
    write(CONFIG, f"[briefs]\nmodel = '{model}'\n[models.claude]\nenv.ANTHROPIC_API_KEY = '{KEY}'")
    write(HOME / "bin/systemctl", f'#!/bin/sh\necho "$@" >>{HOME}/asked')
    (HOME / "bin/systemctl").chmod(0o755)
    write(HOME / "asked", "")
    shell = os.environ | variables | {"PATH": f"{HOME}/bin:{os.environ['PATH']}"}
    with subprocess.Popen(["xscriptd", "install"], env=shell, stdout=subprocess.DEVNULL) as install:
        wait_until("the service is to start", lambda: "restart" in (HOME / "asked").read_text())
        with Xscriptd().daemon():
            wait_until("the model is called", lambda: "No Redis" in json.dumps(api.requests), 60)
            assert install.wait() == 0


def archive_a_finished_session() -> None:
    """One that is worth the service's call."""
    records = []
    for number, text in enumerate(
        ["No Redis, please.", "SQLite, then?", "Yes, keep carts there.", "It is done."]
    ):
        role = "assistant" if number % 2 else "user"
        message = {"id": f"m{number}", "role": role, "content": [{"type": "text", "text": text}]}
        record = {"type": role, "uuid": str(number), "sessionId": SESSION, "cwd": "/home/dev/shop"}
        record |= {"parentUuid": str(number - 1) if number else None, "timestamp": "2026-01-01T10:00:00Z"}
        records.append(json.dumps(record | {"message": message}) + "\n")
    write(PROJECT / f"{SESSION}.jsonl", "".join(records))
    age(PROJECT, days=1)
    Xscriptd().run("sync")


def test_the_service_calls_the_provider_of_a_moved_codex_home() -> None:
    moved = answering_codex().api
    codex_client.ROOT.rename(HOME / "work")
    usual = answering_codex().api
    archive_a_finished_session()
    assert_the_service_calls("codex", moved, {"CODEX_HOME": f"{HOME}/work"})
    assert not usual.requests


def test_the_service_calls_the_gateway_of_a_moved_claude_home() -> None:
    usual, moved = answering_claude().api, answering_claude().api
    archive_a_finished_session()
    write(claude_client.ROOT / "settings.json", gateway_settings(usual))
    write(HOME / "work/settings.json", gateway_settings(moved))
    assert_the_service_calls("claude", moved, {"CLAUDE_CONFIG_DIR": f"{HOME}/work"})
    assert not usual.requests


def test_the_service_calls_the_gateway_of_the_shell_and_records_no_key() -> None:
    gateway = answering_claude().api
    archive_a_finished_session()
    shell = {"ANTHROPIC_BASE_URL": gateway.url, "ANTHROPIC_AUTH_TOKEN": "dummy-token"}
    assert_the_service_calls("claude", gateway, shell)
    assert "dummy-token" not in CONFIG.with_name("service.toml").read_text()


if __name__ == "__main__":
    suite.main(tools=["claude", "codex"])
