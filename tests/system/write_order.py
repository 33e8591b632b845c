#!/usr/bin/env python3
"""Data is durable before anything refers to it, and before what it replaces is removed.

Killing a process cannot show a missing fsync, since the page cache survives. These tests read the order
of the system calls instead.

They hold xscriptd to the rule of macOS: a plain flush, which is fdatasync here, counts only once a full
one, which is fsync here, has followed it.
"""

import io
import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path

from harness import strace, suite
from harness.strace import Action, Call
from harness.transcripts import append_turn, new_transcript, noise
from harness.trees import decode_zstd
from harness.xscriptd import DEFAULT_ARCHIVE, Xscriptd

STORE = DEFAULT_ARCHIVE / "store"
PACKS, LOOSE, JOURNAL = STORE / "packs", STORE / "loose", STORE / "journal"
WAL = DEFAULT_ARCHIVE / "catalog.sqlite-wal"
xscriptd = Xscriptd()


class Trace:
    def __init__(self, *arguments: str) -> None:
        log = Path("/tmp/strace.log")
        Xscriptd([*strace.launcher(log), "xscriptd"]).run(*arguments)
        self.calls = strace.read_calls(log)
        lines = log.read_text().splitlines()
        self.full_flushes = [call for call in self.calls if " fsync(" in lines[call.start]]

    def of(self, action: Action, *places: Path) -> list[Call]:
        """The calls on these files, or on anything in these folders."""
        calls = (call for call in self.calls if call.action == action)
        return [call for call in calls if any(call.path.is_relative_to(place) for place in places)]

    def journal_changes(self) -> list[Call]:
        return self.of(Action.WRITE, JOURNAL) + self.of(Action.RENAME, JOURNAL)

    def is_durable(self, change: Call, *, before: Call | None = None) -> bool:
        """A write needs its file synced; a rename or a removal, its folder."""
        needed = change.path if change.action == Action.WRITE else change.path.parent
        syncs = (sync for sync in self.of(Action.SYNC, needed) if sync.path == needed)
        in_time = [full for full in self.full_flushes if before is None or full.precedes(before)]
        return any(
            change.precedes(sync) and any(sync == full or sync.precedes(full) for full in in_time)
            for sync in syncs
        )

    def assert_durable_before(self, changes: Iterable[Call], later_calls: list[Call]) -> None:
        for change in changes:
            following = (call for call in later_calls if call.start > change.start)
            first = min(following, key=lambda call: call.start, default=None)
            assert self.is_durable(change, before=first), (
                f"{change} is not durable before {first or 'the end'}"
            )

    def assert_renames_are_durable(self, folder: Path) -> None:
        for rename in self.of(Action.RENAME, folder):
            writes = self.of(Action.WRITE, rename.renamed_from)
            assert writes, f"no write was seen before {rename}"
            self.assert_durable_before(writes, [rename])
            assert self.is_durable(rename), f"the folder is not synced after {rename}"


def traced_in_order(*arguments: str) -> Trace:
    """Run a command that changes the store, and check the rules that hold for all of them."""
    members_before = pack_members()
    trace = Trace(*arguments)
    published, journal = trace.of(Action.RENAME, PACKS, LOOSE), trace.journal_changes()
    commits, removals = trace.of(Action.WRITE, WAL), trace.of(Action.REMOVE, PACKS, LOOSE, JOURNAL)

    assert not trace.of(Action.WRITE, PACKS, LOOSE), "an object was written in place"
    trace.assert_renames_are_durable(STORE)
    trace.assert_durable_before(published, journal + removals)
    trace.assert_durable_before(journal, commits + removals)
    assert journal and any(journal[0].precedes(commit) for commit in commits), "nothing was committed"
    for change in published:
        assert any(change.precedes(later) for later in journal + removals), f"nothing follows {change}"
    for removal in trace.of(Action.REMOVE, JOURNAL):
        assert any(rename.precedes(removal) for rename in trace.of(Action.RENAME, JOURNAL)), removal
    assert_kept_chunks_always_had_a_pack(trace, members_before)
    return trace


def pack_members() -> dict[Path, set[str]]:
    members = {}
    for pack in PACKS.glob("*.tar.zst"):
        with tarfile.open(fileobj=io.BytesIO(decode_zstd(pack.read_bytes()))) as tar:
            members[pack] = set(tar.getnames())
    return members


def assert_kept_chunks_always_had_a_pack(trace: Trace, members_before: dict[Path, set[str]]) -> None:
    members_after = pack_members()
    kept = set().union(*members_after.values())
    for removal in trace.of(Action.REMOVE, PACKS):
        too_late = {rename.path for rename in trace.of(Action.RENAME, PACKS) if not rename.precedes(removal)}
        held = set().union(*(members for pack, members in members_after.items() if pack not in too_late))
        assert members_before.get(removal.path, set()) & kept <= held, f"{removal} precedes its replacement"


def archive_two_sessions() -> list[Path]:
    transcripts = [new_transcript("shop", text=noise(200_000)) for _ in range(2)]
    xscriptd.run("sync")
    return transcripts


def append_and_sync(transcript: Path, times: int) -> None:
    for _ in range(times):
        append_turn(transcript, noise(1000))
        xscriptd.run("sync")


def test_a_first_import() -> None:
    for project in ("shop", "blog", "wiki"):
        new_transcript(project, text=noise(8 << 20))
    assert len(traced_in_order("sync").of(Action.RENAME, PACKS)) > 1


def test_an_append() -> None:
    transcript, _ = archive_two_sessions()
    append_turn(transcript, "One more thing.")
    assert traced_in_order("sync").of(Action.RENAME, LOOSE)


def test_a_batch_of_appends_has_one_full_flush() -> None:
    transcripts = [new_transcript("shop") for _ in range(10)]
    xscriptd.run("sync")
    for transcript in transcripts:
        append_turn(transcript, "One more thing.")
    trace = traced_in_order("sync")
    objects = {rename.renamed_from for rename in trace.of(Action.RENAME, LOOSE)}
    assert len(objects) == 10
    assert sum(flush.path in objects for flush in trace.full_flushes) == 1


def test_a_push_to_a_folder() -> None:
    archive_two_sessions()
    remote = Path("/tmp/remote")
    xscriptd.run("remote", "add", "disk", remote)
    trace = Trace("push")
    pack, piece = trace.of(Action.RENAME, remote)
    assert (pack.path.parent.name, piece.path.parent.name) == ("packs", "journal")
    trace.assert_renames_are_durable(remote)
    assert trace.is_durable(pack, before=piece)


def test_compact() -> None:
    transcript, _ = archive_two_sessions()
    append_and_sync(transcript, times=5)
    trace = traced_in_order("compact")

    packs, tails = trace.of(Action.RENAME, PACKS), trace.of(Action.REMOVE, LOOSE)
    assert packs and tails and trace.of(Action.REMOVE, JOURNAL), trace.calls
    for removal in tails:
        assert any(
            packs[0].precedes(record) and record.precedes(removal) for record in trace.journal_changes()
        )
    assert xscriptd.holds(transcript)


def test_forget() -> None:
    forgotten, kept = archive_two_sessions()
    append_and_sync(forgotten, times=1)
    trace = traced_in_order("forget", forgotten.stem, "--yes")

    assert all(trace.of(Action.REMOVE, folder) for folder in (PACKS, LOOSE, JOURNAL)), trace.calls
    for removal in trace.of(Action.REMOVE, PACKS, LOOSE, JOURNAL):
        assert any(tombstone.precedes(removal) for tombstone in trace.journal_changes()), removal
        assert trace.is_durable(removal), f"a power cut could undo {removal}"
    assert xscriptd.holds(kept)


def test_restore() -> None:
    transcript, _ = archive_two_sessions()
    sidecar = transcript.with_suffix("") / "tool-results/listing.txt"
    sidecar.parent.mkdir(parents=True)
    sidecar.write_text("A long listing.\n")
    xscriptd.run("sync")
    root = Path.home() / ".claude"
    shutil.rmtree(root / "projects")

    trace = Trace("restore", transcript.stem)
    assert {rename.path for rename in trace.of(Action.RENAME, root)} == {transcript, sidecar}
    assert not trace.of(Action.WRITE, transcript, sidecar), "a file was written in place"
    assert_restored_in_order(trace, root)


def test_a_restore_of_many() -> None:
    transcripts = {new_transcript("shop") for _ in range(40)}
    xscriptd.run("sync")
    root = Path.home() / ".claude"
    shutil.rmtree(root / "projects")

    trace = Trace("restore", "--all")
    assert {rename.path for rename in trace.of(Action.RENAME, root)} == transcripts
    assert_restored_in_order(trace, root)


def assert_restored_in_order(trace: Trace, root: Path) -> None:
    for rename in trace.of(Action.RENAME, root):
        written_out = trace.of(Action.SYNC, rename.renamed_from)
        writes = trace.of(Action.WRITE, rename.renamed_from)
        assert writes[-1].precedes(written_out[-1]) and written_out[-1].precedes(rename), rename
        assert trace.is_durable(rename), f"the folder is not synced after {rename}"
    assert sum(flush.path.is_relative_to(root / "projects") for flush in trace.full_flushes) == 1


def test_restore_over_a_file() -> None:
    transcript, _ = archive_two_sessions()
    transcript.write_text("{}\n")
    trace = Trace("restore", transcript.stem, "--force", "--version", "1")
    assert trace.of(Action.RENAME, transcript)
    trace.assert_renames_are_durable(transcript.parent)


def test_a_codex_thread_is_durable_newest_rollout_first() -> None:
    root, thread = Path.home() / ".codex/sessions", "01010101-0000-7000-8000-000000000001"
    rollouts = [
        root / f"2026/03/02/rollout-2026-03-02T10-00-00-{thread}_{thread[:-1]}2.jsonl",
        root / f"2026/03/01/rollout-2026-03-01T10-00-00-{thread}.jsonl",
    ]
    for rollout in rollouts:
        rollout.parent.mkdir(parents=True)
        rollout.write_text("{}\n")
    xscriptd.run("sync")
    shutil.rmtree(root)

    trace = Trace("restore", "--all")
    later, earlier = trace.of(Action.RENAME, root)
    assert [later.path, earlier.path] == rollouts
    assert trace.is_durable(later, before=earlier)


if __name__ == "__main__":
    suite.main()
