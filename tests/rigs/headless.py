"""Runs a client that needs no terminal."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

# Not Path.home(): outside the sandbox, that would be somebody's real sessions.
HOME = Path("/home/dev")
SHOP = HOME / "shop"


class ClientFailed(Exception):
    pass


def run(command: list[str], variables: Mapping[str, str], *, cwd: Path = SHOP, stdin: str = "") -> str:
    cwd.mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, **variables, "PWD": str(cwd)}
    done = subprocess.run(
        command, input=stdin, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise ClientFailed(f"{command} exited with {done.returncode}: {done.stdout}{done.stderr}")
    return done.stdout
