"""The program under test, as a person runs it."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rigs.waiting import wait_until

DONE, FAILED, NEEDS_ATTENTION = 0, 1, 3
DEFAULT_ARCHIVE = Path.home() / ".local/share/xscriptd"
Word = str | Path


@dataclass
class Xscriptd:
    command: Sequence[Word] = ("xscriptd",)
    variables: Mapping[str, Word] = field(default_factory=dict)

    def attempt(self, *arguments: Word) -> subprocess.CompletedProcess[bytes]:
        environment = {**os.environ, **self.variables}
        return subprocess.run([*self.command, *arguments], env=environment, capture_output=True, check=False)

    def run(self, *arguments: Word, expect: int = DONE) -> str:
        """Run a command that must exit with `expect`, and return all that it printed."""
        done = self.attempt(*arguments)
        output = (done.stdout + done.stderr).decode(errors="replace")
        assert done.returncode == expect, (
            f"{arguments} exited with {done.returncode}, not {expect}:\n{output}"
        )
        return output

    def json(self, *arguments: Word) -> Any:  # noqa: ANN401
        done = self.attempt(*arguments, "--json")
        assert done.returncode in (DONE, NEEDS_ATTENTION), done
        return json.loads(done.stdout)

    def states(self, *filters: str) -> dict[str, str]:
        return {session["id"]: session["state"] for session in self.json("list", *filters)}

    def holds(self, transcript: Path) -> bool:
        """Whether the archive has every byte of a Claude Code transcript."""
        return self.attempt("cat", transcript.stem).stdout == transcript.read_bytes()

    def is_running(self) -> bool:
        done = self.attempt("status", "--json")
        return done.stdout != b"" and json.loads(done.stdout)["daemon"]["running"]

    def wait_until_caught_up(self, seconds: float = 30) -> None:
        wait_until("no file is pending", lambda: self.json("status")["pending_files"] == 0, seconds)

    @contextmanager
    def daemon(self, *, launcher: Sequence[Word] = (), flags: Sequence[str] = ()) -> Iterator[int]:
        """Keep `xscriptd run` going, and yield its process id. It must last, and end well on SIGTERM."""
        with tempfile.NamedTemporaryFile(prefix="daemon-log-") as log:
            command, environment = [*launcher, *self.command, "run", *flags], {**os.environ, **self.variables}
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            try:
                wait_until("the daemon has started", lambda: process.poll() is not None or self.is_running())
                assert process.poll() is None, f"the daemon exited at once, with {process.returncode}"
                yield process.pid
                assert process.poll() is None, f"the daemon exited by itself, with {process.returncode}"
                process.terminate()
                assert process.wait(30) == DONE, f"on SIGTERM the daemon exited with {process.returncode}"
            except Exception:
                print(
                    "The daemon's log:", Path(log.name).read_text(errors="replace")[-4000:], file=sys.stderr
                )
                raise
            finally:
                process.kill()
                process.wait()
