#!/usr/bin/env python3
"""Sessions that the real OpenCode wrote and lost come back through its import, in both of its versions."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from harness import suite
from harness.xscriptd import NEEDS_ATTENTION, Xscriptd
from rigs import headless, opencode_client
from rigs.headless import HOME, SHOP
from rigs.opencode_client import CONFIG, ROOT
from rigs.waiting import wait_until

REVIEW = {"description": "Review", "prompt": "Review the rounding."}
SCRIPT = {
    "PELICAN": {"task": REVIEW | {"subagent_type": "general"}, "subagent": REVIEW | {"agent": "general"}}
}


class OpenCode(opencode_client.OpenCode):
    def __init__(self, version: int) -> None:
        super().__init__(version, SCRIPT)
        self.xscriptd = Xscriptd(variables=self.variables)

    def assert_resumes(self, session: str, cwd: Path = SHOP) -> None:
        self.ask("Where were we?", "--session", session, cwd=cwd)
        assert "PELICAN" in self.api.take_requests()

    def typed_in(self, session: str) -> list[str]:
        done = self.xscriptd.attempt("show", session, "--json")
        return [it["text"] for it in json.loads(done.stdout or "[]") if it["role"] == "human"]


def lose_and_restore(client: OpenCode) -> None:
    xscriptd = client.xscriptd
    with xscriptd.daemon():
        session = client.ask("Remember PELICAN.")
        wait_until("the turn is archived", lambda: client.typed_in(session) == ["Remember PELICAN."], 5)
        xscriptd.wait_until_caught_up()
        shutil.rmtree(ROOT)
        assert "made anew" in xscriptd.run("status", expect=NEEDS_ATTENTION)
        moved = SHOP.rename(HOME / "moved")
        assert f"opencode --session {session}" in xscriptd.run("restore", session, "--cwd", moved)
        assert list(xscriptd.states("--all").values()) == ["present", "present"], "the subagent comes too"
        assert client.lists(session, moved)

        xscriptd.run("connect", "opencode")
        client.assert_resumes(session, moved)
        wait_until(
            "each turn is read once",
            lambda: client.typed_in(session) == ["Remember PELICAN.", "Where were we?"],
        )
    assert len(xscriptd.json("versions", session)) == 1
    assert '"xscriptd"' in CONFIG.read_text()


def test_version_1_takes_back_a_session_with_its_subagent() -> None:
    lose_and_restore(OpenCode(1))


def test_version_2_takes_back_a_session_with_its_subagent() -> None:
    lose_and_restore(OpenCode(2))


def test_trying_to_resume_first_does_not_block_the_restore() -> None:
    client = OpenCode(2)
    session = client.ask("Remember PELICAN.")
    client.xscriptd.run("sync")
    client.run("session", "delete", session)
    client.ask("Are you there?", "--session", session)
    assert "--force" in client.xscriptd.run("restore", session, expect=1)
    client.xscriptd.run("restore", session, "--force")
    client.assert_resumes(session)
    assert client.xscriptd.json("search", "Are you there")


def test_the_advice_for_a_session_of_the_other_version_works() -> None:
    old = OpenCode(1)
    session = old.ask("Hello, PELICAN.")
    old.xscriptd.run("sync")
    shutil.rmtree(ROOT)
    new = OpenCode(2)
    assert "cannot import" in new.xscriptd.run("restore", session, expect=NEEDS_ATTENTION)
    scratch = {"OPENCODE_DB": "/tmp/scratch.db"}
    headless.run(["opencode", "import", f"{ROOT}/restored/{session}.json"], old.variables | scratch)
    export = ["sh", "-c", f"opencode session export --standalone {session} >/tmp/exported.json"]
    environment = {**os.environ, **new.variables, **scratch}
    wait_until(
        "the session is migrated",
        lambda: subprocess.run(export, cwd=SHOP, env=environment, check=False).returncode == 0,
        seconds=120,
    )
    new.run("session", "import", "/tmp/exported.json")
    new.assert_resumes(session)
    new.xscriptd.run("sync")
    assert new.typed_in(session) == ["Hello, PELICAN.", "Where were we?"]


if __name__ == "__main__":
    suite.main(tools=["opencode1", "opencode2"])
