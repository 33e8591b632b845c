#!/usr/bin/env python3
"""Whole home folders: all comes back, no secret goes in, and the archive and the daemon stay small."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from harness import suite
from harness.trees import Tree, assert_same, decode_zstd, read_tree
from harness.xscriptd import DEFAULT_ARCHIVE, Xscriptd
from rigs.waiting import wait_until

HOME = Path.home()
ROOTS = [HOME / ".claude", HOME / ".codex", HOME / ".pi"]
LARGEST_SHARE_OF_RESTIC = 0.78
LARGEST_IDLE_BYTES = 6_000_000
xscriptd = Xscriptd()

# Written from the documentation, and on purpose not shared with the program.
ALLOWED = re.compile(
    r"""\.claude/projects/[^/]+/([^/]+\.jsonl(\.superseded-\d+)?|[^/]+/.+)
      | \.claude/(file-history|tasks|todos|plans|uploads|dev-mods)/.+
      | \.codex/(sessions|archived_sessions)/(.+/)?rollout-[^/]+\.jsonl(\.zst)?
      | \.codex/attachments/.+
      | \.codex/session_index\.jsonl
      | \.pi/agent/sessions/.+\.jsonl""",
    re.VERBOSE,
)
TEMPORARY = re.compile(r".*/(\.lock|[^/]*\.tmp\.[^/]*)")

MARKER = "made-up-secret-in:"
SECRET_FILES = [
    ".claude.json",
    ".claude/.claude.json",
    ".claude/.credentials.json",
    ".claude/backups/.claude.json.backup.1",
    ".claude/history.jsonl",
    ".claude/session-env/a/hook.sh",
    ".claude/sessions/1.key",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/shell-snapshots/snapshot-bash-1.sh",
    ".codex/.credentials.json",
    ".codex/auth.json",
    ".codex/codex_auth.age",
    ".codex/config.toml",
    ".codex/history.jsonl",
    ".codex/shell_snapshots/a.sh",
    ".codex/state_5.sqlite",
    ".pi/agent/auth.json",
    ".pi/agent/models.json",
    ".pi/agent/settings.json",
]


def unpack(home: str) -> Tree:
    """Fill the home folder, and return the files that must come back."""
    subprocess.run(["tar", "--no-same-owner", "-xf", suite.DATA / f"{home}.tar.zst", "-C", HOME], check=True)
    expected = {}
    for name, content in read_tree(HOME).items():
        if ALLOWED.fullmatch(name) and not TEMPORARY.fullmatch(name):
            is_compressed = name.startswith(".codex/") and name.endswith(".zst")
            expected |= (
                {name.removesuffix(".zst"): decode_zstd(content)} if is_compressed else {name: content}
            )
    return expected


def plant_secrets() -> None:
    for name in SECRET_FILES:
        (HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (HOME / name).write_text(f'{{"token": "{MARKER}{name}"}}\n')


def round_trip(home: str) -> None:
    expected = unpack(home)
    plant_secrets()
    sources = read_tree(HOME)
    xscriptd.run("sync")
    assert_same({name: (HOME / name).read_bytes() for name in sources}, sources)

    for root in ROOTS:
        shutil.rmtree(root)
    xscriptd.run("restore", "--all", "--to", "/tmp/restored")
    assert_same(read_tree(Path("/tmp/restored")), expected)
    xscriptd.run("verify")

    archive = read_tree(DEFAULT_ARCHIVE)
    plain = b"".join(decode_zstd(data) if name.endswith(".zst") else data for name, data in archive.items())
    assert all(content[:64] in plain for content in expected.values()), "the archive was not fully decoded"
    assert not re.findall(MARKER.encode() + rb"[\w./-]*", plain)
    for path in [DEFAULT_ARCHIVE, *DEFAULT_ARCHIVE.rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0, f"others may use {path}"


def test_a_home_of_the_current_clients_comes_back_without_its_secrets() -> None:
    round_trip("current-home")


def test_a_home_of_public_transcripts_comes_back_without_its_secrets() -> None:
    round_trip("public-home")


def seconds_for(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def restic(*arguments: str | Path) -> None:
    command = ["restic", "--quiet", "--repo", "/tmp/restic", "--insecure-no-password", *arguments]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def bytes_in(folder: Path) -> int:
    """The space on disk, as `du` counts it."""
    return sum(path.lstat().st_blocks * 512 for path in [folder, *folder.rglob("*")])


def test_the_store_is_smaller_than_a_restic_repository() -> None:
    expected = unpack("public-home")
    source_bytes = sum(map(len, expected.values()))
    restic("init")
    restic_seconds = seconds_for(lambda: restic("backup", *(HOME / name for name in expected)))
    sync_seconds = seconds_for(lambda: xscriptd.run("sync"))
    assert xscriptd.json("status")["source_bytes"] == source_bytes

    xscriptd.run("compact")
    ours, theirs = bytes_in(DEFAULT_ARCHIVE / "store"), bytes_in(Path("/tmp/restic"))
    print(f"{source_bytes / 1e6:.1f} MB of transcripts")
    print(f"  restic backup  {theirs / 1e6:.2f} MB in {restic_seconds:.2f} s")
    print(
        f"  xscriptd sync  {ours / 1e6:.2f} MB in {sync_seconds:.2f} s, {ours / theirs:.2f} of restic's size"
    )
    whole = bytes_in(DEFAULT_ARCHIVE)
    print(f"  with its catalog and search index {whole / 1e6:.2f} MB, {whole / theirs:.2f}")
    assert ours <= LARGEST_SHARE_OF_RESTIC * theirs
    assert whole <= 1.1 * theirs


def allocated_bytes(pid: int) -> int:
    """Leaves out the pages of the program, whose resident share varies with the page cache by megabytes."""
    return int(re.findall(r"RssAnon:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def test_the_daemon_is_small_once_it_has_imported() -> None:
    unpack("public-home")
    with xscriptd.daemon() as pid:
        xscriptd.wait_until_caught_up(120)
        try:
            wait_until("the idle daemon holds under 6 MB", lambda: allocated_bytes(pid) < LARGEST_IDLE_BYTES)
        finally:
            print(f"idle daemon: {allocated_bytes(pid) / 1e6:.1f} MB allocated")


if __name__ == "__main__":
    suite.main(tools=["restic"], needs_data=True)
