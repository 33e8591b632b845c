#!/usr/bin/env python3
"""Threads that the real Codex wrote come back, show in its picker, and resume on the right branch."""

from harness import suite
from harness.trees import Tree, assert_same, read_tree
from harness.xscriptd import Xscriptd
from rigs.codex_client import ROOT, SHOP, Codex

NAME = 'Coupons, "second" try'
ON_THE_BRANCH = ["FIRST_PROMPT", "EDITED_PROMPT", "PROMPT_IN_FORK"]
OFF_THE_BRANCH = ["ABANDONED_PROMPT", "PROMPT_AFTER_FORK"]
xscriptd = Xscriptd()


def rollouts() -> Tree:
    return read_tree(ROOT, "sessions/**/rollout-*.jsonl")


def archive_a_fork_of_an_edited_thread(codex: Codex) -> tuple[str, Tree]:
    with codex.app_server() as server:
        parent = server.call("thread/start")["thread"]["id"]
        server.say(parent, "FIRST_PROMPT")
        server.say(parent, "ABANDONED_PROMPT")
        server.take_back_last_prompt(parent)
        server.say(parent, "EDITED_PROMPT")
        fork = server.call("thread/fork", threadId=parent)["thread"]["id"]
        server.say(fork, "PROMPT_IN_FORK")
        server.call("thread/name/set", threadId=fork, name=NAME)
        server.say(parent, "PROMPT_AFTER_FORK")
    files = rollouts()
    assert len(files) == 3, list(files)
    xscriptd.run("sync")
    return fork, files


def restore_and_resume(codex: Codex, fork: str, files: Tree) -> None:
    expected = rollouts() | files
    codex.api.take_requests()
    assert f"codex resume {fork}" in xscriptd.run("restore", fork)
    assert codex.api.take_requests() == "[]", "restoring called the model"
    assert_same(rollouts(), expected)
    assert codex.picker().get(fork) == NAME

    sent = codex.sent_on_resume(fork)
    assert [prompt for prompt in ON_THE_BRANCH + OFF_THE_BRANCH if prompt in sent] == ON_THE_BRANCH


def start_thread(codex: Codex, **options: str) -> str:
    with codex.app_server() as server:
        thread = server.call("thread/start", **options)["thread"]["id"]
        server.say(thread, "Hello.")
    return thread


def test_a_fork_of_an_edited_thread_resumes_in_an_emptied_home() -> None:
    codex = Codex()
    fork, files = archive_a_fork_of_an_edited_thread(codex)
    codex.empty_home()
    restore_and_resume(codex, fork, files)


def test_a_fork_of_an_edited_thread_resumes_in_a_home_with_a_database() -> None:
    codex = Codex()
    fork, files = archive_a_fork_of_an_edited_thread(codex)
    codex.empty_home()
    unrelated = start_thread(codex)
    assert list(codex.picker()) == [unrelated]
    restore_and_resume(codex, fork, files)


def test_a_mapped_thread_is_in_the_picker_of_its_new_folder() -> None:
    codex = Codex()
    thread = start_thread(codex)
    xscriptd.run("sync")
    codex.empty_home()
    moved = SHOP.with_name("store")
    moved.mkdir()
    xscriptd.run("restore", "--all")
    assert codex.picker(cwd=str(moved)) == {}

    xscriptd.run("restore", "--map", f"{SHOP}={moved}")
    assert list(codex.picker(cwd=str(moved))) == [thread]
    assert "Hello." in codex.sent_on_resume(thread)


def test_a_migration_keeps_the_original_as_a_version() -> None:
    codex = Codex()
    thread = start_thread(codex, historyMode="legacy")
    (original,) = rollouts().values()
    xscriptd.run("sync")
    codex.run("migrate-rollouts", "--apply")
    (migrated,) = rollouts().values()
    assert not migrated.startswith(original), "the client did not rewrite the rollout"
    xscriptd.run("sync")

    assert [version["bytes"] for version in xscriptd.json("versions", thread)] == [
        len(original),
        len(migrated),
    ]
    assert xscriptd.attempt("cat", thread, "--version", "1").stdout == original
    assert xscriptd.attempt("cat", thread, "--version", "2").stdout == migrated
    assert xscriptd.states() == {thread: "present"}


if __name__ == "__main__":
    suite.main(tools=["codex"])
