#!/usr/bin/env python3
"""An archive on a small disk that fills up."""

import errno
import random
import shutil
import subprocess
from pathlib import Path

from harness import suite
from harness.transcripts import append_turn, new_transcript, noise
from harness.xscriptd import DONE, NEEDS_ATTENTION, Xscriptd
from rigs.waiting import wait_until

MIB = 1 << 20
DISK = Path("/tmp/disk")
DISK_BYTES = 32 * MIB
RESERVE = min(256 * MIB, DISK_BYTES // 20)
FILLER = DISK / "filler"
# The daemon backs off while the disk is full.
RECOVERY_SECONDS = 90
xscriptd = Xscriptd(variables={"XSCRIPTD_ARCHIVE": DISK / "archive"})


def mount_disk() -> None:
    DISK.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", DISK], check=True)


def free_bytes() -> int:
    return shutil.disk_usage(DISK).free


def fill_to_the_last_byte() -> None:
    with FILLER.open("ab", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(4096))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


def assert_status_explains() -> None:
    def is_explained() -> bool:
        status = xscriptd.attempt("status")
        assert status.returncode in (DONE, NEEDS_ATTENTION), status
        return status.returncode == NEEDS_ATTENTION and b"free space" in status.stdout

    wait_until("status exits 3 and mentions free space", is_explained)


def assert_recovers(transcripts: list[Path]) -> None:
    xscriptd.wait_until_caught_up(RECOVERY_SECONDS)
    assert all(map(xscriptd.holds, transcripts))
    wait_until("status is content again", lambda: xscriptd.attempt("status").returncode == DONE)
    xscriptd.run("verify")


def test_an_import_that_does_not_fit_leaves_the_reserve() -> None:
    mount_disk()
    transcripts = [new_transcript(f"p{number}", text=noise(MIB)) for number in range(40)]
    # Its workers race for the last room.
    for _ in range(20):
        shutil.rmtree(DISK / "archive", ignore_errors=True)
        sync = xscriptd.attempt("sync")
        assert sync.returncode != DONE and b"free space" in sync.stdout + sync.stderr, sync
        assert free_bytes() >= RESERVE, free_bytes()
        assert any(map(xscriptd.holds, transcripts)), "nothing was archived, though most of it fits"
    assert_status_explains()
    xscriptd.run("verify")


def test_compact_copies_no_index_that_has_no_room() -> None:
    mount_disk()
    words = random.Random(1).randbytes(1_500_000).hex(" ", 4)
    for start in range(0, len(words), 100_000):
        new_transcript("shop", text=words[start : start + 100_000])
    xscriptd.run("sync")
    append_turn(new_transcript("blog"), "One more")
    xscriptd.run("sync")
    index_bytes = (DISK / "archive/index.sqlite").stat().st_size
    FILLER.write_bytes(bytes(free_bytes() - index_bytes + MIB))
    xscriptd.run("compact")
    assert not any((DISK / "archive/store/loose").iterdir())


def test_the_daemon_stops_at_the_reserve_and_goes_on_when_there_is_room() -> None:
    mount_disk()
    transcript = new_transcript("shop")
    with xscriptd.daemon():
        xscriptd.wait_until_caught_up()
        FILLER.write_bytes(bytes(free_bytes() - RESERVE - 2 * MIB))

        def is_settled() -> bool:
            assert free_bytes() >= RESERVE, f"only {free_bytes()} bytes are free"
            return xscriptd.holds(transcript) or b"free space" in xscriptd.attempt("status").stdout

        for _ in range(12):
            append_turn(transcript, noise(MIB // 4))
            wait_until("the append is archived or refused", is_settled)
        assert_status_explains()
        assert not xscriptd.holds(transcript)
        xscriptd.run("verify")
        assert free_bytes() >= RESERVE, free_bytes()

        FILLER.unlink()
        assert_recovers([transcript])


def test_another_program_fills_the_disk_under_the_daemon() -> None:
    mount_disk()
    kept, growing = new_transcript("shop"), new_transcript("shop")
    with xscriptd.daemon():
        xscriptd.wait_until_caught_up()
        fill_to_the_last_byte()
        append_turn(growing, noise(MIB // 4))
        new = new_transcript("blog")
        assert_status_explains()
        xscriptd.run("verify")
        assert xscriptd.holds(kept)

        FILLER.unlink()
        assert_recovers([kept, growing, new])


def test_a_full_disk_can_be_read_and_the_daemon_starts_on_it() -> None:
    mount_disk()
    kept = new_transcript("shop")
    xscriptd.run("sync")
    fill_to_the_last_byte()
    new = new_transcript("blog")
    assert_status_explains()
    xscriptd.run("verify")
    xscriptd.run("restore", kept.stem, "--to", "/tmp/restored")
    assert Path("/tmp/restored", kept.relative_to(Path.home())).read_bytes() == kept.read_bytes()

    with xscriptd.daemon():
        assert_status_explains()
        FILLER.unlink()
        assert_recovers([kept, new])


if __name__ == "__main__":
    suite.main()
