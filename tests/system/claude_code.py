#!/usr/bin/env python3
"""Sessions that the real Claude Code wrote and pruned come back, and it resumes them."""

import shutil
from pathlib import Path

from harness import suite
from harness.transcripts import age
from harness.trees import Tree, assert_same, read_tree
from harness.xscriptd import FAILED, Xscriptd
from rigs.claude_client import PROMPT_WITH_SIDECARS, ROOT, SHOP, Claude
from rigs.waiting import wait_until

PROJECT = ROOT / "projects/-home-dev-shop"
CODE_WORD = "PELICAN"
xscriptd = Xscriptd()


def converse(claude: Claude) -> tuple[str, Tree]:
    session = claude.ask(f"{PROMPT_WITH_SIDECARS} Remember {CODE_WORD}.")
    files = read_tree(PROJECT)
    for sidecars in ("subagents", "tool-results"):
        assert any(name.startswith(f"{session}/{sidecars}/") for name in files), list(files)
    return session, files


def test_a_swept_session_comes_back_stays_and_resumes() -> None:
    claude = Claude()
    with xscriptd.daemon():
        session, files = converse(claude)
        age(PROJECT, days=40)
        xscriptd.wait_until_caught_up()

        claude.sweep(PROJECT)
        assert not read_tree(PROJECT), "the client did not prune the session"
        assert xscriptd.json("status")["pruned"] == 1
        wait_until("it is listed as pruned", lambda: xscriptd.states("--pruned") == {session: "pruned"}, 10)

        assert f"claude --resume {session}" in xscriptd.run("restore", session)
        assert_same(read_tree(PROJECT), files)
        assert xscriptd.json("status")["pruned"] == 0

        decoy = PROJECT / "decoy.jsonl"
        decoy.write_text("{}\n")
        age(decoy, days=40)
        claude.sweep(decoy)
        assert_same(read_tree(PROJECT), files)

        sent = claude.sent_on_resume("--resume", session)
        assert CODE_WORD in sent and "integer cents" in sent
        wait_until("the new turn is archived", lambda: xscriptd.holds(PROJECT / f"{session}.jsonl"))
        assert len(xscriptd.json("versions", session)) == 1


def test_a_session_is_restored_for_a_project_that_moved() -> None:
    claude = Claude()
    session, files = converse(claude)
    xscriptd.run("sync")
    shutil.rmtree(PROJECT)
    moved = SHOP.rename(Path("/home/dev/new café.v2"))

    xscriptd.run("restore", session, "--cwd", moved)
    (project,) = (ROOT / "projects").iterdir()
    assert_same(read_tree(project), files)
    # Unlike --resume, --continue looks only in the folder of the current project.
    assert CODE_WORD in claude.sent_on_resume("--continue", cwd=moved)
    assert CODE_WORD in claude.sent_on_resume("--resume", session, cwd=moved)


def test_a_pulled_session_resumes_under_another_home_and_project() -> None:
    claude, identity = Claude(), ["--identity", "/tmp/identity"]
    session, _ = converse(claude)
    for command in (["remote", "add", "disk", "/tmp/remote", *identity], ["sync"], ["push"]):
        xscriptd.run(*command)
    shutil.rmtree(ROOT)
    project = Path("/home/other/code/shop")
    project.mkdir(parents=True)

    other = Xscriptd(variables={"HOME": "/home/other"})
    other.run("remote", "add", "disk", "/tmp/remote", *identity)
    other.run("pull")
    other.run("restore", "--all", "--map", f"{SHOP}={project}")
    claude.environment["HOME"] = "/home/other"
    assert CODE_WORD in claude.sent_on_resume("--continue", cwd=project)
    assert CODE_WORD in claude.sent_on_resume("--resume", session, cwd=project)
    other.run("sync")
    assert [it["cause"] for it in other.json("versions", session)] == ["first", "continued"]


def test_force_is_refused_while_the_client_has_the_session_open() -> None:
    claude = Claude()
    session = claude.ask("Hello.")
    transcript = PROJECT / f"{session}.jsonl"
    first_turn = transcript.read_bytes()
    claude.ask(f"Remember {CODE_WORD}.", "--resume", session)
    xscriptd.run("sync")
    transcript.write_bytes(first_turn)

    with claude.kept_open("--resume", session) as pid:
        record = ROOT / f"sessions/{pid}.json"
        wait_until("the client has opened it", lambda: record.exists() and session in record.read_text())
        assert "open" in xscriptd.run("restore", session, "--force", expect=FAILED)
        assert CODE_WORD not in transcript.read_text()

    xscriptd.run("restore", session, "--force")
    assert CODE_WORD in transcript.read_text()


if __name__ == "__main__":
    suite.main(tools=["claude"])
