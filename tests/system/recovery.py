#!/usr/bin/env python3
"""The recovery script gets every version of every file back without xscriptd."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import suite
from harness.transcripts import append_turn, new_transcript, noise
from harness.trees import Tree, assert_same, read_tree
from harness.xscriptd import DEFAULT_ARCHIVE, FAILED, NEEDS_ATTENTION, Xscriptd

ROOT, STORE, OUT = Path.home() / ".claude", DEFAULT_ARCHIVE / "store", Path("/tmp/recovered here")
SCRIPT = Path(__file__).parents[2] / "scripts/recover.sh"
ROLLOUT = "sessions/2026/03/01/rollout-2026-03-01T10-00-00-01010101-0000-7000-8000-000000000001.jsonl"
xscriptd = Xscriptd()


def recover(source: Path = STORE, *identity: Path) -> int:
    shutil.rmtree(OUT, ignore_errors=True)
    return subprocess.run(["sh", SCRIPT, source, OUT, *identity], check=False).returncode


def fill_archive(after_each_change: str = "list") -> Tree:
    """Leave packs, a checkpoint, tails, versions, a move and a tombstone; return what must come back."""
    growing, cut, moved, forgotten = (new_transcript("shop", text=noise(200_000)) for _ in range(4))
    sidecars = growing.with_suffix("")
    sidecars.mkdir()
    for name in [b"100% a\\b\nc", b"caf\xe9 \n", b"empty"]:
        (sidecars / os.fsdecode(name)).write_bytes(name.removeprefix(b"empty"))
    compressed = Path.home() / ".codex" / f"{ROLLOUT}.zst"
    compressed.parent.mkdir(parents=True)
    compressed.write_bytes(subprocess.check_output(["zstd"], input=b"decoded\n"))
    xscriptd.run("sync")
    xscriptd.run(after_each_change)
    xscriptd.run("forget", forgotten.stem, "--yes")
    forgotten.unlink()
    for command in ["sync", "compact", "sync", "sync"]:
        append_turn(growing, noise(50_000))
        xscriptd.run("sync")
        xscriptd.run(after_each_change)
        xscriptd.run(command)
    whole = cut.read_bytes()
    cut.write_bytes(whole[:1000])
    (ROOT / "projects/-work-blog").mkdir()
    moved.rename(ROOT / "projects/-work-blog" / moved.name)
    xscriptd.run("sync")
    xscriptd.run(after_each_change)
    assert all(any(STORE.glob(pattern)) for pattern in ["packs/*", "loose/*", "journal/*.checkpoint"])

    expected = {f"claude/{name}": content for name, content in read_tree(ROOT).items()}
    name = f"claude/{cut.relative_to(ROOT)}"
    return expected | {
        f"{name}.v2": expected.pop(name),
        f"{name}.v1": whole,
        f"codex/{ROLLOUT}": b"decoded\n",
    }


def test_every_version_comes_back() -> None:
    expected = fill_archive()
    assert recover() == 0
    assert_same(read_tree(OUT), expected)


def test_shasum_does_for_sha256sum_and_without_either_nothing_is_called_damaged() -> None:
    expected, tools = fill_archive(), Path("/tmp/tools")
    tools.mkdir()
    for tool in Path("/usr/bin").iterdir():
        if tool.name != "sha256sum":
            (tools / tool.name).symlink_to(tool)
    os.environ["PATH"] = str(tools)
    assert recover() == 0
    assert_same(read_tree(OUT), expected)

    (tools / "shasum").unlink()
    assert recover() == FAILED


def test_every_version_comes_back_from_a_remote_with_stock_age() -> None:
    remote, identity = Path("/tmp/a remote"), Path("/tmp/identity")
    subprocess.run(["age-keygen", "-o", identity], check=True, capture_output=True)
    xscriptd.run("remote", "add", "disk", remote, "--identity", identity)
    expected = fill_archive(after_each_change="push")
    shutil.rmtree(DEFAULT_ARCHIVE)

    assert recover(remote, identity) == 0
    (machine,) = OUT.iterdir()
    assert_same(read_tree(machine), expected)
    next(remote.glob("machines/*/journal/*")).write_bytes(b"rot")
    assert recover(remote, identity) == NEEDS_ATTENTION


def test_damage_is_reported_and_costs_only_what_it_held() -> None:
    expected = fill_archive()
    next(STORE.glob("loose/*")).write_bytes(b"rot")
    assert recover() == NEEDS_ATTENTION
    found = read_tree(OUT)
    assert found.keys() == expected.keys()
    assert sum(found[name] != content for name, content in expected.items()) == 1


if __name__ == "__main__":
    suite.main()
