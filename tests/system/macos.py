#!/usr/bin/env python3
"""What macOS and its file systems lack or refuse, imitated on Linux."""

import shutil
import subprocess
from pathlib import Path

from harness import strace, suite
from harness.strace import Fault
from harness.transcripts import append_turn, new_transcript
from harness.trees import read_tree
from harness.xscriptd import DONE, FAILED, Xscriptd
from rigs.waiting import wait_until

REMOTE = Path("/tmp/remote")
xscriptd = Xscriptd()


def under(fault: Fault) -> Xscriptd:
    return Xscriptd([*fault.launcher(), "xscriptd"])


def mount(*arguments: str) -> None:
    subprocess.run(["mount", *arguments], check=True)


def put_in_sbin(name: str, script: str) -> None:
    if not Path("/usr/sbin").is_mount():
        mount("-t", "tmpfs", "tmpfs", "/usr/sbin")
    program = Path("/usr/sbin", name)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)


def archive_with_a_remote() -> Path:
    transcript = new_transcript("shop")
    xscriptd.run("sync")
    xscriptd.run("remote", "add", "disk", REMOTE, "--identity", "/tmp/identity")
    return transcript


def test_a_remote_on_a_share_that_refuses_to_flush_a_folder() -> None:
    transcript = archive_with_a_remote()
    xscriptd.run("push")
    for folder in [REMOTE, *REMOTE.glob("machines/*/*")]:
        append_turn(transcript, "More")
        xscriptd.run("sync")
        (REMOTE / "format.age").unlink()
        refusal = Fault(["fsync", "fdatasync"], "error=EOPNOTSUPP", folder)
        under(refusal).run("push")
        assert refusal.failed_calls()

    new = Xscriptd(variables={"HOME": "/home/new"})
    new.run("remote", "add", "disk", REMOTE, "--identity", "/tmp/identity")
    new.run("pull")
    assert new.holds(transcript)


def test_restore_with_neither_an_exclusive_rename_nor_links() -> None:
    transcript = new_transcript("shop")
    xscriptd.run("sync")
    for errno in ("EOPNOTSUPP", "EPERM"):
        # Only the first of each is refused: on some processors a plain rename is renameat2 too.
        refusal = Fault(["renameat2", "linkat"], f"error={errno}:when=1")
        under(refusal).run("restore", transcript.stem, "--to", f"/tmp/{errno}")
        assert refusal.failed_calls() == 2
        assert list(read_tree(Path("/tmp", errno)).values()) == [transcript.read_bytes()]


def test_each_refusal_of_a_remote_has_its_own_advice() -> None:
    archive_with_a_remote()
    cases = [
        (Fault(strace.OPENS, "error=EPERM", REMOTE / "format.age"), "Full Disk Access"),
        (Fault(strace.STATS, "error=EPERM", REMOTE), "Full Disk Access"),
        (Fault(strace.OPENS, "error=EPERM", Path("/tmp/identity")), "Full Disk Access"),
        (Fault(strace.READS, "error=EDEADLK", REMOTE / "format.age"), "iCloud"),
        (Fault(strace.READS, "error=EIO", REMOTE / "format.age"), "disk is mounted"),
    ]
    for fault, advice in cases:
        assert advice in under(fault).run("push", expect=FAILED), fault
        assert advice in xscriptd.json("status")["remotes"][0]["error"], fault


def test_a_clone_on_another_mac_gets_its_own_folder_and_the_first_keeps_its_own() -> None:
    def folders_after_a_push_on(hardware: str) -> int:
        put_in_sbin("ioreg", f"""echo '      "IOPlatformUUID" = "{hardware}"'""")
        xscriptd.run("push")
        return len(list(REMOTE.glob("machines/*")))

    if Path("/etc/machine-id").exists():
        mount("--bind", "/dev/null", "/etc/machine-id")
    archive_with_a_remote()
    xscriptd.run("push")
    assert [folders_after_a_push_on(mac) for mac in ("A", "B", "B", "A", "C")] == [1, 2, 2, 2, 3]
    put_in_sbin("ioreg", "exit 1")
    assert "ioreg" in xscriptd.run("push", expect=FAILED)


def test_force_sees_an_open_file_without_proc() -> None:
    transcript = new_transcript("shop")
    xscriptd.run("sync")
    force = ["restore", transcript.stem, "--force", "--version", "1"]
    transcript.write_text("{}\n")
    # The lsof of Linux does need /proc, so it gets one of its own.
    put_in_sbin("lsof", f'exec unshare --mount --mount-proc {shutil.which("lsof")} "$@"')
    mount("-t", "tmpfs", "tmpfs", "/proc")

    for mode in ("a", "r+"):
        with transcript.open(mode):
            assert xscriptd.attempt(*force).returncode != DONE
            assert transcript.read_text() == "{}\n"
    with transcript.open("r"):
        xscriptd.run(*force)
    assert "cart total" in transcript.read_text()


def test_free_space_is_that_of_a_disk_with_more_blocks_than_32_bits_count() -> None:
    Path("/tmp/large").mkdir()
    mount("-t", "tmpfs", "-o", f"nr_blocks={2**32 + 1}", "tmpfs", "/tmp/large")
    large = Xscriptd(variables={"XSCRIPTD_ARCHIVE": "/tmp/large/archive"})
    transcript = new_transcript("shop")
    large.run("sync")
    assert large.holds(transcript)


def test_hundreds_of_roots_beyond_the_watch_limit_are_polled() -> None:
    roots = [Path.home() / f"tasks/{number}" for number in range(300)]
    for root in roots:
        new_transcript("shop", root=root)
    configuration = Path.home() / ".config/xscriptd/config.toml"
    configuration.parent.mkdir(parents=True)
    configuration.write_text(f"[roots]\nclaude = {[str(root) for root in roots]}\n")
    script = 'echo 21 >/proc/sys/user/max_inotify_watches && exec "$@"'
    with xscriptd.daemon(launcher=["unshare", "--user", "--map-root-user", "sh", "-c", script, "sh"]):
        xscriptd.wait_until_caught_up()
        assert b"polls for changes" in xscriptd.attempt("status").stdout
        transcript = new_transcript("blog", root=roots[-1])
        wait_until("it is archived", lambda: xscriptd.holds(transcript), 15)


if __name__ == "__main__":
    suite.main()
