#!/usr/bin/env python3
"""Replication to a real S3 server."""

import subprocess
from pathlib import Path

from harness import suite
from harness.transcripts import append_turn, new_transcript, noise
from harness.trees import read_tree
from harness.xscriptd import FAILED, NEEDS_ATTENTION, Xscriptd
from rigs.s3_server import BUCKET, KEY_ID, SECRET, S3Server
from rigs.waiting import wait_until

CREDENTIALS = Path("/tmp/credentials")
URL = f"s3://{BUCKET}/my archive"


class Machine(Xscriptd):
    def __init__(self, name: str, server: S3Server) -> None:
        self.home = Path("/home", name)
        super().__init__(variables={"HOME": self.home})
        CREDENTIALS.touch(0o600)
        CREDENTIALS.write_text(
            f"[default]\r\naws_access_key_id = {KEY_ID}\r\naws_secret_access_key = {SECRET}"
        )
        self.add = ["remote", "add", "cloud", URL, "--endpoint", server.url, "--identity", "/tmp/identity"]
        self.run(*self.add, "--credentials", CREDENTIALS)

    def new_session(self, text: str) -> Path:
        transcript = new_transcript("shop", root=self.home / ".claude", text=text)
        self.run("sync")
        return transcript


def test_two_machines_converge_and_no_credential_leaks() -> None:
    server = S3Server()
    laptop, desk = Machine("laptop", server), Machine("desk", server)
    kept, forgotten, other = laptop.new_session("One"), laptop.new_session("Two"), desk.new_session("Three")
    for command in ("push", "pull"):
        laptop.run(command)
        desk.run(command)
    assert all(machine.holds(it) for machine in (laptop, desk) for it in (kept, forgotten, other))

    laptop.run("forget", "--yes", forgotten.stem)
    laptop.run("push", "--check")
    desk.run("pull")
    assert desk.states() == {kept.stem: "elsewhere", other.stem: "present"}
    server.take_requests()
    laptop.run("push")
    assert [method for method, _, _ in server.take_requests()] == ["GET", "GET"]

    desk.variables = {"HOME": desk.home, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    assert "--credentials" in desk.run(*desk.add)
    desk.variables["AWS_SECRET_ACCESS_KEY"] = "a-wrong-secret"
    refusal = desk.run("push", expect=FAILED)
    assert "403" in refusal and "credentials" in refusal, refusal
    written = refusal.encode() + b"".join(read_tree(Path("/home")).values())
    assert not any(word.encode() in written for word in (KEY_ID, SECRET, "a-wrong-secret"))


def test_a_push_killed_half_way_resumes_and_a_listing_runs_past_1000_keys() -> None:
    server = S3Server()
    laptop = Machine("laptop", server)
    # These sort before everything of the laptop's, which is then on the second page.
    assert all(
        server.plant(f"my%20archive/machines/{'0' * 16}/packs/{n:064}.tar.zst.age") for n in range(1100)
    )
    transcripts = [laptop.new_session(noise(9_000_000)) for _ in range(4)]

    server.writes_allowed = 4
    with subprocess.Popen(["xscriptd", "push"], env={"HOME": laptop.home, "PATH": "/mnt/bin"}) as push:
        wait_until("two packs are up", server.is_holding.is_set, 60)
        push.kill()
    server.writes_allowed = None
    server.take_requests()
    laptop.run("push")
    assert 0 < sum(size for _, _, size in server.take_requests()) < 14_000_000

    assert "nothing new" in laptop.run("push")
    assert sum("list-type" in path for _, path, _ in server.take_requests()) == 2
    new = Machine("new", server)
    new.run("pull")
    assert all(new.holds(transcript) for transcript in transcripts)


def test_a_server_that_hangs_or_is_down_delays_no_capture() -> None:
    server = S3Server()
    laptop = Machine("laptop", server)
    transcript = laptop.new_session("One")
    server.writes_allowed = 0
    with laptop.daemon(flags=["--push-seconds", "1"]):
        wait_until("a push hangs", server.is_holding.is_set)
        append_turn(transcript, "Two")
        wait_until("it is captured meanwhile", lambda: laptop.holds(transcript), 5)
    server.writes_allowed = None

    server.stop()
    with laptop.daemon(flags=["--push-seconds", "1"]):
        wait_until("the push fails", lambda: laptop.json("status")["remotes"][0]["error"], 60)
        assert "B behind" in laptop.run("status", expect=NEEDS_ATTENTION)
        server.start()
        wait_until("it catches up", lambda: "up to date" in laptop.attempt("status").stdout.decode(), 60)
    new = Machine("new", server)
    new.run("pull")
    assert new.holds(transcript)


def test_without_a_remote_the_daemon_opens_no_connection() -> None:
    xscriptd, transcript = Xscriptd(), new_transcript("shop")
    with xscriptd.daemon(
        launcher=["strace", "-D", "-f", "-o", "/tmp/calls", "-e", "trace=socket,socketpair"]
    ):
        wait_until("it is captured", lambda: xscriptd.holds(transcript))
    calls = Path("/tmp/calls").read_text()
    assert "AF_UNIX" in calls and "AF_INET" not in calls, calls


if __name__ == "__main__":
    suite.main(tools=["weed"])
