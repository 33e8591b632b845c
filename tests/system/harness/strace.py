"""Records the order in which a program writes, syncs, renames and removes files, and makes calls fail."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path


class Action(Enum):
    WRITE = ("write", "pwrite64", "writev", "pwritev", "ftruncate")
    SYNC = ("fsync", "fdatasync")
    # A rename that must not replace anything can be done with a link.
    RENAME = ("rename", "renameat", "renameat2", "link", "linkat")
    REMOVE = ("unlink", "unlinkat")


ACTIONS = {name: action for action in Action for name in action.value}
DESCRIPTOR = re.compile(r"\d+<([^>]*)>")
NAME_IN_FOLDER = re.compile(r'(?:<([^>]*)>, )?"([^"]*)"')


@dataclass(frozen=True)
class Call:
    """A system call that succeeded. Threads overlap, so it has a first and a last line in the trace."""

    action: Action
    path: Path
    renamed_from: Path | None
    start: int
    end: int

    def precedes(self, other: "Call") -> bool:
        return self.end < other.start


def launcher(log: Path) -> list[str | Path]:
    # A question mark allows for a call that this architecture lacks.
    names = ",".join(f"?{name}" for name in ACTIONS)
    return ["strace", "-f", "-y", "-qq", "-s0", "-e", "signal=none", "-e", f"trace={names}", "-o", log]


def read_calls(log: Path) -> list[Call]:
    calls = []
    unfinished: dict[str, tuple[int, str]] = {}
    for number, line in enumerate(log.read_text().splitlines()):
        thread, text = line.split(maxsplit=1)
        start = number
        if text.endswith("<unfinished ...>"):
            unfinished[thread] = number, text.removesuffix("<unfinished ...>")
            continue
        if text.startswith("<... "):
            start, beginning = unfinished.pop(thread)
            text = beginning + text.split("resumed>", 1)[1]
        if succeeded := re.fullmatch(r"(\w+)\((.*)\) += \d+", text):
            action = ACTIONS[succeeded[1]]
            *source, path = paths_in(action, succeeded[2])
            calls.append(Call(action, path, source[0] if source else None, start, number))
    return calls


def paths_in(action: Action, arguments: str) -> list[Path]:
    if action in (Action.WRITE, Action.SYNC):
        return [Path(DESCRIPTOR.findall(arguments)[0])]
    return [Path(folder, name).absolute() for folder, name in NAME_IN_FOLDER.findall(arguments)]


READS = ("read", "pread64", "readv", "preadv", "preadv2")
OPENS = ("open", "openat", "openat2")
STATS = ("stat", "lstat", "fstat", "newfstatat", "statx")


@dataclass(frozen=True)
class Fault:
    """Tampers with some system calls, on one file or on all. `effect` is as in `strace --inject`."""

    calls: Sequence[str]
    effect: str
    path: Path | None = None
    log: Path = Path("/tmp/fault.log")

    def launcher(self) -> list[str | Path]:
        names = ",".join(f"?{name}" for name in self.calls)
        # With -D the program keeps the process id, so signals and the exit status are its own.
        words = ["strace", "-D", "-f", "-qq", "-s0", "-e", "signal=none", "-o", self.log]
        words += ["-P", self.path] if self.path else []
        return [*words, "-e", f"trace={names}", "-e", f"inject={names}:{self.effect}"]

    def failed_calls(self) -> int:
        return self.log.read_text().count("(INJECTED)")
