#!/usr/bin/env python3
"""The recipe of docs/experiments.md, and the streams that the real clients print."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import suite
from harness.xscriptd import Xscriptd
from rigs import anthropic_messages
from rigs.claude_client import SHOP, Claude
from rigs.codex_client import Codex
from rigs.mock_api import Json

PAGE = Path("/mnt/docs/experiments.md")
REPOSITORY = (
    "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm start"
)
xscriptd = Xscriptd()


def bash(command: str) -> Json:
    return {"tool": "Bash", "input": {"command": command}}


def obedient(request: Json) -> Iterator[Json]:
    """A model that scopes its tests only when the client has sent it the rule."""
    command = "pnpm vitest run cart" if "Run only the tests" in json.dumps(request) else "pnpm turbo run test"
    return anthropic_messages.reply({"Fix the rounding": [bash("ls"), bash(command)]}, request)


def traced(printed: str, *flags: str) -> list[tuple[str, str | None, str]]:
    Path("/tmp/run.jsonl").write_text(printed)
    calls = map(json.loads, xscriptd.run("trace", "/tmp/run.jsonl", *flags).splitlines())
    return [(call["kind"], call.get("command"), call["outcome"]) for call in calls]


def test_the_documented_recipe_prints_what_the_page_says() -> None:
    claude = Claude()
    claude.api.reply = obedient
    (SHOP / "CLAUDE.md").write_text("Prices are in cents.\n")
    recipe, ending = re.findall(r"```\w*\n(.*?)```", PAGE.read_text(), re.DOTALL)[:2]

    script = ["sh", "-ec", f"{REPOSITORY}\n{recipe}"]
    printed = subprocess.check_output(
        script, cwd=SHOP, env=claude.environment, stdin=subprocess.DEVNULL, text=True
    )

    assert printed.endswith(ending), printed


def test_a_claude_stream_gives_the_calls_of_its_transcript() -> None:
    write = {"tool": "Write", "input": {"file_path": str(SHOP / "a.txt"), "content": "x"}}
    agent = {"tool": "Agent", "input": {"description": "Review", "prompt": "Review it."}}
    claude = Claude({"Go.": [bash("echo a"), bash("false"), write, agent], "Review it.": [bash("echo b")]})
    flags = ["--output-format", "stream-json", "--verbose", "--include-partial-messages"]
    command = ["claude", "-p", *flags, "--allowedTools", "Bash,Agent"]
    stream = subprocess.check_output(command, input="Go.", cwd=SHOP, env=claude.environment, text=True)

    own = [
        ("shell", "echo a", "ok"),
        ("shell", "false", "error"),
        ("write", None, "refused"),
        ("subagent", None, "ok"),
    ]
    assert traced(stream) == own
    assert traced(stream, "--subagents") == [*own, ("shell", "echo b", "ok")]
    xscriptd.run("sync")
    (session,) = xscriptd.states()
    assert traced(xscriptd.run("cat", session)) == own
    assert "echo b" in xscriptd.run("trace", session, "--subagents")


def test_a_codex_stream_gives_the_calls_of_its_rollout() -> None:
    codex = Codex(
        """await tools.exec_command({cmd: "echo 'a b' | cat"}); await tools.exec_command({cmd: "false"});
        await tools.apply_patch("*** Begin Patch\\n*** Add File: a.txt\\n+x\\n*** End Patch")"""
    )
    stream = codex.run("exec", "--json", "--skip-git-repo-check", "-s", "danger-full-access", "Go.")

    calls = [("shell", "echo 'a b' | cat", "ok"), ("shell", "false", "error"), ("write", None, "ok")]
    assert traced(stream) == calls
    xscriptd.run("sync")
    (session,) = xscriptd.states()
    assert traced(xscriptd.run("cat", session)) == [("other", None, "ok"), *calls]


if __name__ == "__main__":
    suite.main(tools=["claude", "codex"])
