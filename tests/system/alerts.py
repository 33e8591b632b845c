#!/usr/bin/env python3
"""Breaks the installed service in each way, sees the alert on a real session bus, and pastes the fix."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from harness import suite
from harness.transcripts import append_turn, new_transcript
from harness.xscriptd import DEFAULT_ARCHIVE, NEEDS_ATTENTION, Xscriptd
from rigs.notifications import desktop, shown
from rigs.waiting import wait_until

HOME = Path.home()
CONFIG = HOME / ".config/xscriptd/config.toml"
xscriptd = Xscriptd()


def systemctl(*arguments: str) -> str:
    return subprocess.check_output(["systemctl", "--user", *arguments], text=True).strip()


def main_process() -> int:
    return int(systemctl("show", "--value", "--property", "MainPID", "xscriptd"))


def install(*settings: str) -> Path:
    drop_in = HOME / ".config/systemd/user/xscriptd.service.d/quick.conf"
    drop_in.parent.mkdir(parents=True)
    drop_in.write_text("\n".join(["[Service]", "RestartSec=200ms", *settings, ""]))
    transcript = new_transcript("shop", text="A private remark.")
    xscriptd.run("install")
    return transcript


def alert_about(text: str) -> str:
    wait_until(f"an alert says {text!r}", lambda: any(text in alert for alert in shown()), 90)
    [alert] = [alert for alert in shown() if text in alert]
    assert "private remark" not in alert
    print(alert)
    return alert


def paste_fix(message: str) -> None:
    subprocess.run(message.rsplit("Fix: ", 1)[1], shell=True, check=True, stdout=subprocess.DEVNULL)


def assert_all_is_well() -> None:
    wait_until("status has no problem", lambda: xscriptd.json("status")["problems"] == [])
    wait_until("commands are silent", lambda: xscriptd.attempt("list").stderr == b"")


def test_a_shrunk_session() -> None:
    with desktop():
        transcript = install()
        whole = transcript.read_bytes()
        transcript.write_text("")
        paste_fix(alert_about("has shrunk"))
        assert transcript.read_bytes() == whole
        assert_all_is_well()


def test_damage() -> None:
    with desktop():
        install()
        shutil.rmtree(DEFAULT_ARCHIVE / "store/packs")
        xscriptd.run("verify", expect=NEEDS_ATTENTION)
        paste_fix(alert_about("is damaged"))
        assert_all_is_well()


def test_a_full_disk() -> None:
    with desktop():
        transcript = install()
        CONFIG.write_text("reserve_mb = 4000000000")
        wait_until("it is raised", lambda: append_turn(transcript, "More.") or bool(shown()))
        alert_about("too full")
        CONFIG.write_text("")
        wait_until("it catches up", lambda: xscriptd.holds(transcript))
        assert_all_is_well()


def test_a_vanished_archive() -> None:
    with desktop():
        install()
        DEFAULT_ARCHIVE.rename(HOME / "elsewhere")
        assert alert_about("is gone").endswith("Fix: xscriptd status")
        paste_fix("Fix: " + xscriptd.json("status")["problems"][0]["fix"])
        assert_all_is_well()


def test_a_stopped_service() -> None:
    transcript = install()
    systemctl("stop", "xscriptd")
    append_turn(transcript, "Typed meanwhile.")
    [warning] = xscriptd.attempt("list").stderr.decode().splitlines()
    print(warning)
    paste_fix(warning)
    wait_until("it catches up", lambda: xscriptd.holds(transcript))
    assert_all_is_well()


def test_a_daemon_that_hangs_is_restarted_and_raised_when_it_goes_on() -> None:
    with desktop():
        transcript = install("WatchdogSec=3")
        for _ in range(3):
            assert not shown()
            hung = main_process()
            assert hung > 1
            os.kill(hung, signal.SIGSTOP)
            append_turn(transcript, "Typed while it hung.")
            wait_until("it was restarted", lambda hung=hung: main_process() not in (0, hung))
            wait_until("it has caught up", lambda: xscriptd.holds(transcript))
        alert_about("keeps hanging")
        assert_all_is_well()


def test_a_daemon_that_cannot_start() -> None:
    with desktop():
        install()
        marker = DEFAULT_ARCHIVE / "store/format"
        sound = marker.read_text()
        marker.write_text("xscriptd store format 999\n")
        subprocess.run(["systemctl", "--user", "restart", "xscriptd"], check=False, stderr=subprocess.DEVNULL)
        wait_until("it is told of", lambda: any("keeps failing" in str(alert) for alert in shown()))
        marker.write_text(sound)
        assert_all_is_well()


def test_a_restart_with_a_mistake_in_the_configuration() -> None:
    with desktop():
        install()
        CONFIG.write_text("exlude = []")
        systemctl("restart", "xscriptd")
        fix = alert_about("a mistake").rsplit("Fix: ", 1)[1]
        assert "exlude" in subprocess.run(fix, shell=True, capture_output=True, text=True, check=False).stderr
        assert systemctl("show", "--value", "--property", "NRestarts", "xscriptd") == "0"
        CONFIG.write_text("")
        assert_all_is_well()
        assert len(shown()) == 1


def test_a_file_that_cannot_be_read() -> None:
    transcript = new_transcript("it's mine")
    transcript.parent.chmod(0)
    paste_fix(xscriptd.run("status", expect=NEEDS_ATTENTION).split("\n\nKeep archiving")[0])
    xscriptd.run("sync")
    assert_all_is_well()


if __name__ == "__main__":
    suite.main(under_systemd=True)
