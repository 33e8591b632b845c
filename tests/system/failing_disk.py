#!/usr/bin/env python3
"""A file that cannot be read is neither absent nor damaged.

Once the disk is well again, the archive must be as if nothing had happened, with no repair. The same goes
for a power cut, a killed push and a wrong clock.
"""

import itertools
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from harness import sample, suite
from harness.snapshot import Snapshot
from harness.strace import OPENS, READS, STATS, Action, Fault
from harness.transcripts import append_turn, new_transcript, noise
from harness.trees import read_tree
from harness.xscriptd import DEFAULT_ARCHIVE, DONE, FAILED, NEEDS_ATTENTION, Word, Xscriptd
from rigs.waiting import wait_until

HOME = Path.home()
STORE, CATALOG = DEFAULT_ARCHIVE / "store", DEFAULT_ARCHIVE / "catalog.sqlite"
PACKS, LOOSE, JOURNAL = STORE / "packs", STORE / "loose", STORE / "journal"
REMOTE, BACKUP, RESTORED = HOME / "remote", HOME / "backup", HOME / "restored"
IDENTITY = HOME / ".config/xscriptd/identity.txt"
FAILING_CALLS = {"every call": (*OPENS, *STATS, *READS), "reads": READS}
NEEDLE = "quince"
PAGE = 4096
CLOCK_AHEAD = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int status = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME) now->tv_sec += 70L * 365 * 24 * 60 * 60;
    return status;
}
"""
xscriptd = Xscriptd()


def under(fault: Fault) -> Xscriptd:
    return Xscriptd([*fault.launcher(), "xscriptd"])


def segment_in_use() -> Path:
    return max(JOURNAL.glob("*.log"))


def largest(folder: Path, pattern: str = "*") -> Path:
    return max(filter(Path.is_file, folder.glob(pattern)), key=lambda path: path.stat().st_size)


def delete_catalog() -> None:
    for file in DEFAULT_ARCHIVE.glob(f"{CATALOG.name}*"):
        file.unlink()


def other_machine(home: Path) -> Xscriptd:
    home.mkdir(exist_ok=True)
    machine = Xscriptd(variables={"HOME": home})
    machine.run("remote", "add", "disk", REMOTE, "--identity", IDENTITY)
    return machine


def assert_healthy() -> None:
    damage = [problem for problem in xscriptd.json("status")["problems"] if problem["kind"] == "damage"]
    assert not damage, f"status says: {damage[0]['what']}"
    xscriptd.run("verify")


@dataclass(frozen=True)
class Command:
    arguments: Sequence[Word]
    # Whether it has done its work, given what it printed.
    is_done: Callable[[bytes], bool] = lambda _: True
    prepare: Callable[[], None] = lambda: None


class World:
    """A home whose archive has every kind of file, and work waiting for every command."""

    def __init__(self) -> None:
        # Hundreds of commands would spend most of their time in fsync.
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", HOME], check=True)
        os.chdir(HOME)
        self.files: dict[str, Path] = {}
        # The versions of each pruned transcript. The first is the best.
        self.pruned: dict[Path, list[bytes]] = {}
        self.archive_sessions()
        self.fill_remote()
        self.leave_work()
        self.token = self.files["machine"].read_bytes()
        self.snapshot = Snapshot(HOME)

    def archive_sessions(self) -> None:
        self.doomed, self.plain, tailed, self.live = (
            new_transcript("shop", text=f"{NEEDLE} {noise(20_000)}") for _ in range(4)
        )
        self.shrunk = sample.write_session(sample.CACHE)
        self.pruned[self.shrunk] = [self.shrunk.read_bytes()]
        xscriptd.run("sync")
        xscriptd.run("compact")
        self.files["pack"] = largest(PACKS)

        append_turn(tailed, noise(1000))
        xscriptd.run("sync")
        (self.files["loose"],) = LOOSE.iterdir()
        # This stub would become the best version, if the long one were taken to have no turns.
        sample.write_session(sample.CACHE[:1])
        xscriptd.run("sync")
        for transcript in (self.doomed, self.plain, tailed, self.shrunk):
            self.pruned.setdefault(transcript, []).append(transcript.read_bytes())
            transcript.unlink()
        xscriptd.run("sync")

    def fill_remote(self) -> None:
        xscriptd.run("remote", "add", "disk", REMOTE)
        xscriptd.run("push")
        (own,) = (REMOTE / "machines").iterdir()
        laptop = other_machine(HOME / "laptop")
        self.elsewhere = new_transcript("wiki", root=HOME / "laptop/.claude")
        laptop.run("sync")
        laptop.run("push")
        (other,) = set((REMOTE / "machines").iterdir()) - {own}
        for owner, folder in {"own": own, "other": other}.items():
            self.files[f"{owner} remote pack"] = largest(folder / "packs")
            self.files[f"{owner} remote journal"] = largest(folder / "journal")

    def leave_work(self) -> None:
        append_turn(self.live, "Archived, but not pushed.")
        xscriptd.run("sync")
        self.live_archived = self.live.read_bytes()
        append_turn(self.live, "Not archived yet.")
        self.new = new_transcript("blog")
        self.backed_up = new_transcript("shop", root=BACKUP / ".claude")
        self.backed_up.with_name(self.plain.name).write_bytes(self.pruned[self.plain][0])

        self.files |= {"checkpoint": largest(JOURNAL, "*.checkpoint"), "segment": segment_in_use()}
        self.files |= {"format": STORE / "format", "machine": STORE / "machine", "catalog": CATALOG}
        if read_tree(STORE / "parity"):
            self.files["parity"] = largest(STORE / "parity", "**/*")

    def commands(self) -> dict[str, Command]:
        def hold(*transcripts: Path) -> Callable[[bytes], bool]:
            return lambda _: all(map(xscriptd.holds, transcripts))

        def name(*transcripts: Path) -> Callable[[bytes], bool]:
            return lambda output: all(transcript.stem.encode() in output for transcript in transcripts)

        return {
            "sync": Command(["sync"], hold(self.live, self.new)),
            "verify": Command(["verify"]),
            "repair": Command(["verify", "--repair"]),
            "compact": Command(["compact"]),
            "forget": Command(["forget", self.doomed.stem, "--yes"], lambda _: self.is_forgotten()),
            "reindex": Command(["reindex"]),
            "list with no catalog": Command(["list", "--json"], name(*self.pruned), delete_catalog),
            "cat": Command(["cat", self.shrunk.stem], lambda output: output == self.pruned[self.shrunk][0]),
            "restore --to": Command(
                ["restore", "--pruned", "--to", RESTORED], lambda _: self.is_restored(RESTORED)
            ),
            "restore": Command(["restore", "--pruned"], lambda _: self.is_restored(HOME)),
            "search": Command(["search", "--raw", NEEDLE, "--json"], name(self.doomed, self.plain)),
            "import": Command(["import", BACKUP], hold(self.backed_up)),
            "push": Command(["push"], lambda _: self.is_pushed()),
            "push --check": Command(["push", "--check"], lambda _: self.is_pushed()),
            "pull": Command(["pull"], hold(self.elsewhere)),
        }

    def is_forgotten(self) -> bool:
        return self.doomed.stem not in xscriptd.states()

    def is_restored(self, home: Path) -> bool:
        copies = {home / path.relative_to(HOME): versions[0] for path, versions in self.pruned.items()}
        return all(copy.exists() and copy.read_bytes() == best for copy, best in copies.items())

    def is_pushed(self) -> bool:
        home = HOME / "newcomer"
        newcomer = other_machine(home)
        newcomer.run("pull")
        expected = {path: versions[0] for path, versions in self.pruned.items()}
        expected[self.live] = self.live_archived
        found = {path: newcomer.attempt("cat", path.stem).stdout for path in expected}
        shutil.rmtree(home)
        return all(found[path].startswith(content) for path, content in expected.items())

    def assert_whole(self, *, forgotten: Path | None = None) -> None:
        for transcript, versions in self.pruned.items():
            if transcript == forgotten:
                continue
            for number, content in enumerate(versions, 1):
                cat = xscriptd.attempt("cat", transcript.stem, "--version", str(number))
                assert cat.stdout == content, f"a version is not whole: {cat.stderr.decode()}"
        best = xscriptd.attempt("cat", self.shrunk.stem).stdout
        assert best == self.pruned[self.shrunk][0], "the best version has changed"
        live = xscriptd.attempt("cat", self.live.stem).stdout
        assert live in (self.live_archived, self.live.read_bytes()), "the live session is not whole"
        assert self.files["machine"].read_bytes() == self.token, "the machine has a new token"
        assert_healthy()

    def check_aftermath(self, command: Command, done: subprocess.CompletedProcess[bytes]) -> None:
        assert done.returncode != DONE or command.is_done(done.stdout), "it exited 0 with its work undone"
        if command.arguments[0] == "forget":
            # It has changed nothing, or the next sync finishes it.
            self.assert_whole(forgotten=self.doomed)
            xscriptd.run("sync")
            is_forgotten = self.is_forgotten()
            self.assert_whole(forgotten=self.doomed if is_forgotten else None)
            if is_forgotten:
                return
        else:
            self.assert_whole()
        again = xscriptd.attempt(*command.arguments)
        assert again.returncode == DONE, f"with the fault gone it still fails: {again.stderr.decode()}"
        assert command.is_done(again.stdout), "with the fault gone it leaves its work undone"

    def complaints(self, command: Command, fault: Fault) -> Iterator[str]:
        self.snapshot.restore()
        command.prepare()
        done = under(fault).attempt(*command.arguments)
        if not fault.failed_calls():
            assert done.returncode == DONE, f"it failed without a fault: {done}"
            return
        output = (done.stdout + done.stderr).decode(errors="replace")
        if "panicked" in output or done.returncode not in (DONE, FAILED, NEEDS_ATTENTION):
            yield f"it crashed with {done.returncode}: {output}"
        elif done.returncode != DONE and fault.path.is_relative_to(DEFAULT_ARCHIVE):
            # "format" and "machine" are common words.
            name = f"store/{fault.path.name}" if fault.path.parent == STORE else fault.path.name
            if name not in output:
                yield f"it exited {done.returncode} without naming the file: {output}"
        try:
            self.check_aftermath(command, done)
        except AssertionError as error:
            yield f"after exit {done.returncode}, {error}"


def assert_every_command_bears(*kinds: str) -> None:
    """Run each command while one file fails throughout, and report all that go wrong together."""
    world, failures = World(), []
    for kind in kinds:
        if kind == "parity" and kind not in world.files:
            continue
        was_met = False
        for label, command in world.commands().items():
            for mode, calls in FAILING_CALLS.items():
                fault = Fault(calls, "error=EIO", world.files[kind])
                for complaint in world.complaints(command, fault):
                    failures.append(f"{kind}, {mode}, {label}: {' '.join(complaint.split())[:300]}")
                if not fault.failed_calls():
                    # It never touched the file, so fewer failing calls would show nothing either.
                    break
                was_met = True
        if not was_met:
            failures.append(f"{kind}: no command touched the file")
    assert not failures, "\n".join([f"{len(failures)} failures:", *failures])


def test_an_unreadable_object() -> None:
    assert_every_command_bears("pack", "loose", "parity")


def test_an_unreadable_journal() -> None:
    assert_every_command_bears("checkpoint", "segment")


def test_an_unreadable_format_token_or_catalog() -> None:
    assert_every_command_bears("format", "machine", "catalog")


def test_an_unreadable_file_on_a_remote() -> None:
    assert_every_command_bears(
        "own remote pack", "own remote journal", "other remote pack", "other remote journal"
    )


def assert_the_daemon_bears(kind: str, has_coped: Callable[[Path, int], bool]) -> None:
    """`has_coped` is given a new transcript, and how many calls have failed since it was written."""
    world = World()

    def run_with(fault: Fault) -> None:
        world.snapshot.restore()
        with xscriptd.daemon(launcher=fault.launcher(), flags=["--upkeep-seconds", "1"]):
            wait_until(f"the daemon has met the {kind}", fault.failed_calls)
            before, new = fault.failed_calls(), new_transcript("news")
            wait_until(
                "it has dealt with a new session", lambda: has_coped(new, fault.failed_calls() - before)
            )
        world.assert_whole()
        xscriptd.run("sync")
        assert all(map(xscriptd.holds, (world.live, world.new, new)))

    for calls in FAILING_CALLS.values():
        run_with(Fault(calls, "error=EIO", world.files[kind]))


def test_the_daemon_goes_on_archiving_beside_an_unreadable_pack() -> None:
    assert_the_daemon_bears("pack", lambda new, _: xscriptd.holds(new))


def test_the_daemon_outlasts_an_unreadable_journal() -> None:
    assert_the_daemon_bears("segment", lambda new, failed_calls: failed_calls > 0 or xscriptd.holds(new))


def test_one_failed_open_leaves_no_gap_in_the_journal() -> None:
    kept, forgotten = new_transcript("shop"), new_transcript("shop")
    xscriptd.run("sync")
    fault = Fault(OPENS, "error=EMFILE:when=1", segment_in_use())
    under(fault).attempt("sync")
    assert fault.failed_calls()

    assert_healthy()
    xscriptd.run("compact")
    xscriptd.run("forget", forgotten.stem, "--yes")
    assert xscriptd.holds(kept)


def test_a_power_cut_keeps_only_the_later_pages_of_an_append() -> None:
    transcripts = [new_transcript("shop") for _ in range(40)]
    xscriptd.run("sync")
    segment = segment_in_use()
    synced = segment.stat().st_size
    for transcript in transcripts:
        append_turn(transcript, "One more thing.")
    under(Fault(Action.SYNC.value, "signal=KILL", segment)).run("sync", expect=-signal.SIGKILL)
    hole = PAGE - synced % PAGE
    assert segment.read_bytes()[synced + hole :].count(b"\n") > 1, "no whole line follows the hole"
    with segment.open("r+b") as file:
        file.seek(synced)
        file.write(bytes(hole))

    xscriptd.run("sync")
    assert_healthy()
    xscriptd.run("compact")
    assert all(map(xscriptd.holds, transcripts))


def files_holding(text: str) -> list[str]:
    """The archive's files that hold the text, as it is or compressed."""

    def decoded(content: bytes) -> bytes:
        command = ["zstd", "--decompress", "--stdout", "--long=27"]
        return subprocess.run(command, input=content, capture_output=True, check=False).stdout

    files = read_tree(DEFAULT_ARCHIVE).items()
    return [name for name, content in files if text.encode() in content + decoded(content)]


def test_forget_clears_what_a_killed_push_left() -> None:
    kept, forgotten = new_transcript("shop"), new_transcript("shop", text=NEEDLE)
    xscriptd.run("sync")
    xscriptd.run("remote", "add", "disk", REMOTE)
    snapshot, kills = Snapshot(HOME), 0
    for call in Action.RENAME.value:
        for nth in itertools.count(1):
            snapshot.restore()
            push = under(Fault([call], f"signal=KILL:when={nth}")).attempt("push")
            if push.returncode == DONE:
                break
            assert push.returncode == -signal.SIGKILL, push
            kills += 1
            assert files_holding(NEEDLE)
            xscriptd.run("forget", forgotten.stem, "--yes")
            holders = files_holding(NEEDLE)
            assert not holders, f"after a kill at {call} number {nth}, the text is in {holders}"
            xscriptd.run("push")
            assert xscriptd.holds(kept)
    assert kills


def test_a_restored_file_that_cannot_be_flushed_or_named_is_reported() -> None:
    transcripts = [new_transcript("shop") for _ in range(40)]
    xscriptd.run("sync")
    for call in ("fdatasync", "renameat2"):
        target = RESTORED / call
        copies = {target / path.relative_to(HOME): path for path in transcripts}
        fault = Fault([call], "error=EIO:when=20")
        done = under(fault).attempt("restore", "--all", "--to", target)
        assert fault.failed_calls() == 1

        written = set(filter(Path.is_file, target.rglob("*")))
        (missing,) = copies.keys() - written
        assert written < copies.keys(), "a temporary file is left"
        assert done.returncode != DONE
        output = (done.stdout + done.stderr).decode()
        assert missing.name in output and "Input/output error" in output, output
        xscriptd.run("restore", "--all", "--to", target)
        assert all(copy.read_bytes() == path.read_bytes() for copy, path in copies.items())


def test_a_killed_restore_of_the_pruned_is_finished_by_the_next() -> None:
    for _ in range(10):
        sidecar = new_transcript("shop").with_suffix("") / "tool-results/listing.txt"
        sidecar.parent.mkdir(parents=True)
        sidecar.write_text("A long listing.\n")
    xscriptd.run("sync")
    projects = HOME / ".claude/projects"
    whole = read_tree(projects)
    shutil.rmtree(projects)
    xscriptd.run("sync")
    snapshot = Snapshot(HOME)
    for nth in range(1, len(whole) + 1):
        snapshot.restore()
        killed = under(Fault(["renameat2"], f"signal=KILL:when={nth}")).attempt("restore", "--pruned")
        assert killed.returncode == -signal.SIGKILL, killed
        xscriptd.run("restore", "--pruned")
        assert read_tree(projects) == whole, f"after a kill at rename number {nth}"


def test_a_session_forgotten_during_a_restore_is_not_damage() -> None:
    kept, forgotten = new_transcript("shop"), new_transcript("shop")
    xscriptd.run("sync")
    RESTORED.mkdir()
    # When it makes its first folder, it has chosen its files and read none.
    fault = Fault(["mkdirat"], "signal=STOP:when=1")
    command = [*fault.launcher(), "xscriptd", "restore", "--all", "--to", RESTORED]
    with Path("/tmp/restore.log").open("w+") as log:
        restore = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until("the restore has begun", lambda: any(RESTORED.iterdir()))
        xscriptd.run("forget", forgotten.stem, "--yes")
        assert restore.poll() is None, "the restore was not held"

        def has_ended() -> bool:
            # Each of its threads stops it once.
            restore.send_signal(signal.SIGCONT)
            return restore.poll() is not None

        wait_until("the restore has ended", has_ended)
        log.seek(0)
        output = log.read()

    assert restore.returncode in (DONE, FAILED, NEEDS_ATTENTION), output
    assert "damage" not in output and "--repair" not in output, output
    assert (RESTORED / kept.relative_to(HOME)).read_bytes() == kept.read_bytes()
    assert_healthy()


def test_a_clock_that_was_ahead_does_not_date_later_captures() -> None:
    library = Path("/tmp/clock-ahead.so")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=CLOCK_AHEAD.encode(), check=True
    )
    ahead = Xscriptd(variables={"LD_PRELOAD": library})
    new_transcript("shop")
    ahead.run("sync")
    last_capture = datetime.fromisoformat(ahead.json("status")["last_capture"])
    assert last_capture.year > datetime.now(UTC).year + 1, "the clock was not shifted"

    started = int(time.time())
    new_transcript("shop")
    xscriptd.run("sync")
    last_capture = datetime.fromisoformat(xscriptd.json("status")["last_capture"])
    assert started <= last_capture.timestamp() <= time.time(), last_capture


if __name__ == "__main__":
    suite.main()
