"""Reads and compares folders of files."""

import subprocess
from pathlib import Path

Tree = dict[str, bytes]


def read_tree(folder: Path, pattern: str = "**/*") -> Tree:
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in folder.glob(pattern) if path.is_file()
    }


def decode_zstd(data: bytes) -> bytes:
    return subprocess.check_output(["zstd", "--decompress", "--stdout", "--long=27"], input=data)


def assert_same(found: Tree, expected: Tree) -> None:
    assert expected, "there is nothing to compare"
    differences = {
        "missing": sorted(expected.keys() - found.keys()),
        "extra": sorted(found.keys() - expected.keys()),
        "changed": sorted(name for name in expected.keys() & found.keys() if found[name] != expected[name]),
    }
    assert not any(differences.values()), differences
