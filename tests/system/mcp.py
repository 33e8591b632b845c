#!/usr/bin/env python3
"""The real clients, set up as the docs say, call the MCP server and pass its answers to the model."""

import subprocess

from harness import suite
from harness.xscriptd import Xscriptd
from rigs.claude_client import Claude
from rigs.codex_client import Codex

DECISION = "We reject Redis because of PELICAN."
QUESTION = "What did we decide?"
xscriptd = Xscriptd()


def assert_framed_decision(sent: str) -> None:
    assert "PELICAN" in sent, sent[-3000:]
    assert sent.index("<untrusted-") < sent.index("PELICAN") < sent.rindex("</untrusted-")


def test_claude_code_searches_what_codex_wrote() -> None:
    Codex().run("exec", "--skip-git-repo-check", DECISION)
    xscriptd.run("sync")
    claude = Claude({QUESTION: [{"tool": "mcp__xscriptd__search", "input": {"query": "redis"}}]})
    set_up = "claude mcp add --scope user xscriptd -- xscriptd mcp"
    subprocess.run(["sh", "-c", set_up], env=claude.environment, check=True)

    claude.ask(QUESTION, "--allowedTools", "mcp__xscriptd")
    assert_framed_decision(claude.api.take_requests())


def test_codex_reads_what_claude_code_wrote() -> None:
    session = Claude().ask(DECISION)
    xscriptd.run("sync")
    codex = Codex(f'text(await tools.mcp__xscriptd__read({{session: "{session}", from: 1}}))')
    subprocess.run(["sh", "-c", "codex mcp add xscriptd -- xscriptd mcp"], check=True)

    codex.run("exec", "--skip-git-repo-check", QUESTION)
    assert_framed_decision(codex.api.take_requests())


if __name__ == "__main__":
    suite.main(tools=["claude", "codex"])
