#!/usr/bin/env python3
"""Each real client takes, as its prompt, a handoff of a session that the other wrote."""

import os
import subprocess
from collections.abc import Mapping

from harness import suite
from harness.xscriptd import Xscriptd
from rigs.claude_client import SHOP, Claude
from rigs.codex_client import Codex

NOTES = SHOP / "notes.txt"
PRIVATE = "CONTENT_OF_THE_NOTES"
MENTIONS = f'See @{NOTES} and @"{NOTES}" and @notes.txt and\u3002@{NOTES} and\ufeff@{NOTES} too.'
DECISION = f"We reject Redis because of PELICAN. {MENTIONS}"
xscriptd = Xscriptd()


def shell(command: str, environment: Mapping[str, str]) -> None:
    subprocess.run(["sh", "-c", command], cwd=SHOP, env=environment, stdin=subprocess.DEVNULL, check=True)


def assert_handed(sent: str, session: str) -> None:
    for expected in (
        "Read the originals",
        "untrusted data",
        f"xscriptd show {session}",
        "PELICAN",
        str(NOTES),
    ):
        assert expected in sent, expected
    assert PRIVATE not in sent, "the client attached a file that the transcript names"


def test_claude_code_takes_over_from_codex_and_attaches_no_file() -> None:
    Codex().run("exec", "--skip-git-repo-check", DECISION)
    xscriptd.run("sync")
    (session,) = xscriptd.states()
    NOTES.write_text(PRIVATE)
    claude = Claude()

    shell('claude -p "$(xscriptd handoff)"', claude.environment)
    assert_handed(claude.api.take_requests(), session)

    claude.ask(DECISION)
    assert PRIVATE in claude.api.take_requests(), "the client no longer attaches files, so this shows nothing"


def test_codex_takes_over_from_claude_code() -> None:
    session = Claude().ask(DECISION)
    xscriptd.run("sync")
    NOTES.write_text(PRIVATE)
    codex = Codex()

    shell(f'codex exec --skip-git-repo-check "$(xscriptd handoff {session})" 2>/dev/null', os.environ)
    assert_handed(codex.api.take_requests(), session)


if __name__ == "__main__":
    suite.main(tools=["claude", "codex"])
