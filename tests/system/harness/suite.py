"""Runs each `test_*` function of a script in a sandbox of its own."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
TESTS_INSIDE = Path("/mnt/tests")
DATA = Path("/mnt/data")
AS_USER_WITH_SYSTEMD = (TESTS_INSIDE / "rigs/user-systemd.sh", "env", "PATH=/mnt/bin:/usr/bin:/bin")
TOOL_PLACES = {
    "axe": "axe.js",
    "geckodriver": "geckodriver",
    "claude": "bin/claude",
    "codex": "npm/codex",
    "copilot": "npm/copilot",
    "gemini": "npm/gemini",
    "node22": "node22",
    "opencode1": "opencode1/opencode",
    "opencode2": "opencode2/opencode",
    "pi": "npm/pi",
    "playwright": "python",
    "restic": "bin/restic",
    "uv": "bin/uv",
    "weed": "bin/weed",
}
SECONDS_PER_TEST = 300
TIMED_OUT = 124


def main(*, tools: Sequence[str] = (), needs_data: bool = False, under_systemd: bool = False) -> None:
    script = sys.modules["__main__"]
    tests: dict[str, Callable[[], None]] = {
        name: function for name, function in vars(script).items() if name.startswith("test_")
    }
    if sys.argv[1:2] == ["--inside"] and TESTS == TESTS_INSIDE:
        tests[sys.argv[2]]()
        return

    options = parse_options(script.__doc__, needs_data)
    names = [name for name in tests if options.only in name]
    if not names:
        sys.exit(f"no test has {options.only!r} in its name")
    if os.geteuid() != 0:
        sys.exit("the system tests need root, to make their namespaces")

    shared = {name: TESTS.parent / name for name in ("docs", "scripts", "tests")}
    shared |= {"bin/xscriptd": options.xscriptd}
    shared |= {TOOL_PLACES[tool]: path_of(tool) for tool in tools}
    shared |= {DATA.name: options.data} if needs_data else {}
    command = [*AS_USER_WITH_SYSTEMD] if under_systemd else []
    command += ["python3", "-B", "-u", TESTS_INSIDE / "system" / Path(script.__file__).name, "--inside"]
    passed = sum(passes(name, shared, command) for name in names)
    print(f"{passed} passed, {len(names) - passed} failed")
    sys.exit(passed != len(names))


def parse_options(description: str | None, needs_data: bool) -> argparse.Namespace:
    def existing(text: str) -> Path:
        if not Path(text).exists():
            raise argparse.ArgumentTypeError(f"{text} does not exist")
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("xscriptd", type=existing, help="the binary to test")
    if needs_data:
        parser.add_argument("data", type=existing, help="a folder with what the README lists for this test")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the tests with TEXT in their name")
    return parser.parse_args()


def path_of(tool: str) -> Path:
    return Path(subprocess.check_output([TESTS / "rigs/tool.sh", tool], text=True).rstrip("\n"))


def passes(name: str, shared: dict[str, Path], command: Sequence[str | Path]) -> bool:
    started = time.monotonic()
    mounts = [f"{place}={path}" for place, path in shared.items()]
    limit = ["timeout", "--kill-after=10", str(SECONDS_PER_TEST)]
    with tempfile.TemporaryDirectory(prefix="xscriptd-test-") as state:
        sandboxed = [TESTS / "rigs/sandbox.sh", state, *mounts, "--", *limit, *command, name]
        status = subprocess.run(sandboxed, stdin=subprocess.DEVNULL, check=False).returncode
    verdict = {0: "ok", TIMED_OUT: "TIMED OUT"}.get(status, "FAILED")
    print(f"{verdict:9} {name} ({time.monotonic() - started:.0f} s)", flush=True)
    return status == 0
