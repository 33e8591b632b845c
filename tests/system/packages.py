#!/usr/bin/env python3
"""Each package is installed as a user would, runs the service, and brings a pruned session back."""

import functools
import hashlib
import http.server
import os
import subprocess
import threading
from pathlib import Path

from harness import suite
from harness.transcripts import append_turn, new_transcript
from harness.xscriptd import Xscriptd
from rigs.waiting import wait_until

HOME = Path.home()


def package(pattern: str) -> Path:
    [path] = suite.DATA.glob(pattern)
    return path


def assert_keeps_and_restores(program: Path) -> None:
    xscriptd, transcript = Xscriptd([program]), new_transcript("shop")
    assert "runs a copy" not in xscriptd.run("install")
    assert str(program) in (HOME / ".config/systemd/user/xscriptd.service").read_text()
    append_turn(transcript, "Typed after the install.")
    wait_until("the append is archived", lambda: xscriptd.holds(transcript))
    xscriptd.run("status")

    written = transcript.read_bytes()
    transcript.unlink()
    assert xscriptd.states() == {transcript.stem: "pruned"}
    xscriptd.run("restore", transcript.stem)
    assert transcript.read_bytes() == written


def test_the_archive() -> None:
    archive = package("*.tar.gz")
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == package("*.sha256").read_text().split()[0]
    subprocess.run(["tar", "--extract", "--file", archive], check=True)
    [folder] = HOME.glob("xscriptd-*")
    for name in ("man/xscriptd.1", "completions/_xscriptd", "LICENSE-THIRD-PARTY", "recover.sh"):
        assert (folder / name).stat().st_size > 0, name
    assert "Jason Evans" in (folder / "LICENSE-THIRD-PARTY").read_text(), "jemalloc's notice is missing"
    assert_keeps_and_restores(folder / "xscriptd")


def test_the_install_script() -> None:
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=suite.DATA)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    environment = {**os.environ, "XSCRIPTD_DOWNLOAD_URL": address, "TMPDIR": str(HOME)}
    environment["PATH"] = f"{HOME}:{environment['PATH']}"

    def installs_with_glibc(version: str) -> bool:
        (HOME / "ldd").write_text(f"#!/bin/sh\necho 'ldd (GNU libc) {version}'\n")
        (HOME / "ldd").chmod(0o755)
        command = ["sh", package("*-installer.sh"), "--quiet"]
        return subprocess.run(command, env=environment, check=False).returncode == 0

    assert not installs_with_glibc("2.33")
    # That of RHEL 9.
    assert installs_with_glibc("2.34")
    assert_keeps_and_restores(HOME / ".local/bin/xscriptd")


def test_the_deb() -> None:
    root = HOME / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    # The scratch root has no record of the C library, and the user has no sbin on the PATH.
    forced = "--force-not-root,depends,bad-path"
    command = ["dpkg", f"--root={root}", "--log=/dev/null", forced, "--install", package("*.deb")]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert (root / "usr/share/bash-completion/completions/xscriptd").exists()
    assert b"usr/share/man/man1/xscriptd-restore.1.gz" in subprocess.check_output(
        ["dpkg", "-c", package("*.deb")]
    )
    assert_keeps_and_restores(root / "usr/bin/xscriptd")


def test_the_wheel() -> None:
    subprocess.run(["uv", "tool", "install", "--quiet", "--offline", package("*.whl")], check=True)
    assert_keeps_and_restores(HOME / ".local/bin/xscriptd")


if __name__ == "__main__":
    suite.main(tools=["uv"], needs_data=True, under_systemd=True)
