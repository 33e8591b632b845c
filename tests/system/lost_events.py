#!/usr/bin/env python3
"""Changes are archived promptly even when inotify cannot report them."""

import os
import signal
from pathlib import Path

from harness import suite
from harness.transcripts import age, append_turn, new_transcript
from harness.xscriptd import Xscriptd
from rigs.waiting import wait_until

PROJECTS = 30
# Five are promised. The rest is for a busy machine, and is far less than the pause between periodic scans.
SECONDS = 5 + 3
xscriptd = Xscriptd()


def quiet_projects() -> list[Path]:
    """Transcripts too old to be polled as recently active."""
    transcripts = [new_transcript(f"p{number}") for number in range(PROJECTS)]
    age(Path.home() / ".claude", days=10)
    return transcripts


def watch_count(pid: int) -> int:
    count = 0
    for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            count += descriptor.read_text().count("inotify wd:")
        except FileNotFoundError:
            continue
    return count


def change_things(transcripts: list[Path]) -> list[Path]:
    """Add a project, and change more of the old ones than a handful of watches can cover."""
    changed = [new_transcript("new"), *(new_transcript(f"p{number}") for number in range(10))]
    for transcript in transcripts[-10:]:
        append_turn(transcript, "Back to this one.")
        changed.append(transcript)
    return changed


def assert_archived_promptly(transcripts: list[Path]) -> None:
    waited = wait_until("every change is archived", lambda: all(map(xscriptd.holds, transcripts)), SECONDS)
    print(f"archived after {waited:.1f} s")


def capture_with_limit(limit: str, value: int) -> None:
    # A user namespace has limits of its own, so the machine's stay as they are.
    script = f'echo {value} >/proc/sys/user/{limit} && exec "$@"'
    transcripts = quiet_projects()
    with xscriptd.daemon(launcher=["unshare", "--user", "--map-root-user", "sh", "-c", script, "sh"]) as pid:
        xscriptd.wait_until_caught_up()
        assert watch_count(pid) <= value
        assert_archived_promptly(change_things(transcripts))


def test_the_watch_limit_is_reached() -> None:
    capture_with_limit("max_inotify_watches", 8)


def test_no_inotify_instance_is_left() -> None:
    capture_with_limit("max_inotify_instances", 0)


def is_stopped(pid: int) -> bool:
    return all("T (stopped)" in status.read_text() for status in Path(f"/proc/{pid}/task").glob("*/status"))


def test_the_event_queue_overflows() -> None:
    transcripts = quiet_projects()
    queue_length = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with xscriptd.daemon() as pid:
        xscriptd.wait_until_caught_up()
        wait_until("every project is watched", lambda: watch_count(pid) >= PROJECTS)
        os.kill(pid, signal.SIGSTOP)
        wait_until("the daemon is stopped", lambda: is_stopped(pid))

        # At least two events each, in a project that is otherwise left alone.
        scratch = transcripts[PROJECTS // 2].with_name("scratch.tmp.1")
        for _ in range(queue_length):
            scratch.touch()
            scratch.unlink()
        changed = change_things(transcripts)
        os.kill(pid, signal.SIGCONT)
        assert_archived_promptly(changed)
        # The event for the new project was lost, yet it must be followed from now on.
        assert_archived_promptly([new_transcript("new")])


if __name__ == "__main__":
    suite.main()
