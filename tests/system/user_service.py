#!/usr/bin/env python3
"""`install` and `uninstall` under a real `systemd --user`."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from harness import suite
from harness.transcripts import append_turn, new_transcript
from harness.trees import assert_same, read_tree
from harness.xscriptd import DEFAULT_ARCHIVE, FAILED, NEEDS_ATTENTION, Xscriptd
from rigs.waiting import wait_until

HOME = Path.home()
UNITS = HOME / ".config/systemd/user"
xscriptd = Xscriptd()


def unit_property(name: str) -> str:
    command = ["systemctl", "--user", "show", "--value", "--property", name, "xscriptd"]
    return subprocess.check_output(command, text=True).strip()


def running_program() -> Path:
    return Path(f"/proc/{unit_property('MainPID')}/exe").readlink()


def copy_program_to(folder: Path) -> Path:
    folder.mkdir(parents=True)
    return Path(shutil.copy("/mnt/bin/xscriptd", folder))


def assert_healthy_and_capturing(transcript: Path) -> None:
    xscriptd.run("status")
    assert xscriptd.json("status")["daemon"]["running"]
    append_turn(transcript, "One more thing.")
    wait_until("the append is archived", lambda: xscriptd.holds(transcript), 10)


def test_install_imports_starts_and_survives_a_kill() -> None:
    transcript = new_transcript("shop")
    xscriptd.run("install")
    assert xscriptd.holds(transcript)
    assert unit_property("UnitFileState") == "enabled"
    assert_healthy_and_capturing(transcript)

    killed = unit_property("MainPID")
    assert int(killed) > 1
    os.kill(int(killed), signal.SIGKILL)
    append_turn(transcript, "Typed while the daemon was down.")
    wait_until("it was restarted", lambda: unit_property("MainPID") not in ("0", killed))
    wait_until("it has caught up", lambda: xscriptd.holds(transcript))
    assert_healthy_and_capturing(transcript)


def test_installing_again_upgrades() -> None:
    transcript = new_transcript("shop")
    xscriptd.run("install")
    newer = copy_program_to(HOME / "newer")
    Xscriptd([newer]).run("install")
    assert running_program() == newer
    assert_healthy_and_capturing(transcript)


def wait_until_it_runs(program: Path) -> None:
    """The link in /proc leads to the running file even when another has taken its name."""
    running = Path(f"/proc/{unit_property('MainPID')}/exe")
    wait_until("the new program runs", lambda: running.samefile(program) and xscriptd.is_running())
    assert unit_property("NRestarts") == "0"


def problem_kinds() -> list[str]:
    return [problem["kind"] for problem in xscriptd.json("status")["problems"]]


def test_a_replaced_program_saves_what_is_pending_and_comes_back_as_the_new_one() -> None:
    transcript, program = new_transcript("shop"), copy_program_to(HOME / "bin")
    Xscriptd([program]).run("install")
    # As `cargo install` and dpkg do: a new file under the same name.
    copy_program_to(HOME / "unpacked").rename(program)
    append_turn(transcript, "Typed during the upgrade.")
    wait_until_it_runs(program)
    wait_until("the append is archived", lambda: xscriptd.holds(transcript))
    assert_healthy_and_capturing(transcript)


def test_a_link_to_a_versioned_folder_is_followed_through_an_upgrade() -> None:
    transcript, link = new_transcript("shop"), HOME / "brew/bin/xscriptd"
    old = copy_program_to(HOME / "brew/Cellar" / xscriptd.run("--version").split()[1])
    link.parent.mkdir()
    link.symlink_to(old)
    Xscriptd([old], {"PATH": f"{link.parent}:/usr/bin"}).run("install")

    new = copy_program_to(HOME / "brew/Cellar/next")
    link.unlink()
    link.symlink_to(new)
    shutil.rmtree(old.parent)
    wait_until_it_runs(new)
    subprocess.run(["systemctl", "--user", "restart", "xscriptd"], check=True)
    assert_healthy_and_capturing(transcript)


def test_a_program_in_a_cache_is_copied_out_of_it() -> None:
    transcript, cached = new_transcript("shop"), copy_program_to(HOME / ".cache/uv/archive-v0/x/bin")
    assert "runs a copy" in Xscriptd([cached]).run("install")
    shutil.rmtree(HOME / ".cache")
    subprocess.run(["systemctl", "--user", "restart", "xscriptd"], check=True)
    assert_healthy_and_capturing(transcript)
    copy = running_program()
    xscriptd.run("uninstall")
    assert not copy.exists()


def test_a_program_that_is_gone_is_reported_and_one_that_fails_is_not_started() -> None:
    transcript, program = new_transcript("shop"), copy_program_to(HOME / "bin")
    Xscriptd([program]).run("install")
    process = unit_property("MainPID")
    program.unlink()
    assert "is gone" in xscriptd.run("status", expect=NEEDS_ATTENTION)
    assert problem_kinds() == ["program_gone"]

    program.write_text(f'#!/bin/sh\necho "$1" >>{HOME}/tried\nexit 1\n')
    program.chmod(0o755)
    wait_until("it was tried", (HOME / "tried").exists)
    append_turn(transcript, "The old daemon archives this.")
    wait_until("the append is archived", lambda: xscriptd.holds(transcript))
    assert unit_property("MainPID") == process

    copy_program_to(HOME / "sound").rename(program)
    wait_until_it_runs(program)
    assert_healthy_and_capturing(transcript)


def install_under(folder: Path) -> None:
    program, archive, root = copy_program_to(folder / "bin"), folder / "archive", folder / "claude"
    transcript = new_transcript("shop", root=root)
    Xscriptd([program], {"XSCRIPTD_ARCHIVE": archive, "CLAUDE_CONFIG_DIR": root}).run("install")
    assert running_program() == program

    # From here on, the shell has neither variable.
    assert_healthy_and_capturing(transcript)
    status = xscriptd.json("status")
    assert (status["sessions"], status["pruned"]) == (1, 0), status
    assert (archive / "store").is_dir() and not (DEFAULT_ARCHIVE / "store").exists()


def test_paths_with_spaces_percent_and_dollar_signs() -> None:
    install_under(HOME / "my files 100%h $HOME ${USER}")
    status = xscriptd.run("status")
    assert "100%h $HOME ${USER}/claude" in status and "100%h $HOME ${USER}/archive" in status, status


def test_paths_with_quotes_backslashes_and_newlines() -> None:
    install_under(HOME / 'it\'s "a=b" \\n $1 \n café')


def test_paths_that_are_not_utf8() -> None:
    install_under(HOME / os.fsdecode(b"caf\xe9"))


def test_a_config_home_that_the_manager_does_not_know() -> None:
    new_transcript("shop")
    configured = Xscriptd(variables={"XDG_CONFIG_HOME": HOME / "dotfiles"})
    configured.run("install")
    assert unit_property("UnitFileState") == "enabled"
    assert configured.is_running() and xscriptd.is_running()
    configured.run("uninstall")
    assert unit_property("LoadState") == "not-found"


def test_a_stopped_service_needs_attention() -> None:
    new_transcript("shop")
    xscriptd.run("install")
    subprocess.run(["systemctl", "--user", "stop", "xscriptd"], check=True)
    assert unit_property("Result") == "success"
    assert "systemctl --user restart xscriptd" in xscriptd.run("status", expect=NEEDS_ATTENTION)
    assert not xscriptd.is_running()


def test_uninstall_stops_the_service_and_leaves_the_archive() -> None:
    transcript = new_transcript("shop")
    xscriptd.run("install")
    stored = read_tree(DEFAULT_ARCHIVE, "store/**/*.zst")
    xscriptd.run("uninstall")

    assert unit_property("LoadState") == "not-found"
    assert not list(UNITS.rglob("xscriptd*"))
    assert not xscriptd.is_running()
    assert_same(read_tree(DEFAULT_ARCHIVE, "store/**/*.zst"), stored)
    assert xscriptd.holds(transcript)
    xscriptd.run("status")
    xscriptd.run("uninstall")


def test_an_unreachable_manager_is_explained() -> None:
    new_transcript("shop")
    message = Xscriptd(["env", "--unset=XDG_RUNTIME_DIR", "xscriptd"]).run("install", expect=FAILED)
    assert "XDG_RUNTIME_DIR" in message and "xscriptd run" in message, message
    assert not list(UNITS.rglob("xscriptd*"))


if __name__ == "__main__":
    suite.main(under_systemd=True)
