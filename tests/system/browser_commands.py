#!/usr/bin/env python3
"""What `serve` hands to other programs: its address to a browser, and its commands to the real clients."""

import json
import os
import shutil
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

from harness import suite
from harness.browsing import browsing, copied_by, serving
from harness.sample import CACHE, write_session
from harness.xscriptd import Xscriptd
from rigs import claude_client, codex_client
from rigs.claude_client import SHOP, Claude
from rigs.codex_client import Codex
from rigs.mock_api import Json
from rigs.waiting import wait_until

DRIVER = "http://127.0.0.1:4444"
xscriptd = Xscriptd()


def paste(command: str, environment: dict[str, str]) -> None:
    subprocess.run(
        ["bash", "-c", command],
        cwd=SHOP,
        env=environment,
        stdin=subprocess.DEVNULL,
        check=True,
        capture_output=True,
    )


def copy_both() -> tuple[str, str]:
    with browsing() as page:
        page.click(".sessions .title")
        return copied_by(page, "Resume"), copied_by(page, "Hand off")


def test_claude_code_takes_the_copied_commands_of_a_pruned_session() -> None:
    claude = Claude()
    claude.ask("Remember the word PELICAN for the cart.")
    xscriptd.run("sync")
    shutil.rmtree(claude_client.ROOT / "projects")
    # The flag stands in for a terminal.
    for command in (f"{it} -p {prompt}" for it, prompt in zip(copy_both(), ("Hello", ""), strict=True)):
        claude.api.take_requests()
        paste(command, claude.environment)
        assert "PELICAN" in claude.api.take_requests(), command


def test_codex_takes_the_copied_commands_of_a_pruned_session() -> None:
    codex = Codex()
    codex.run("exec", "--skip-git-repo-check", "Remember the word PELICAN for the cart.")
    xscriptd.run("sync")
    shutil.rmtree(codex_client.ROOT / "sessions")
    resume, handoff = copy_both()
    # `exec` stands in for a terminal.
    for command in (f"{resume} Hello", handoff):
        codex.api.take_requests()
        paste(command.replace("codex ", "codex exec --skip-git-repo-check ", 1), dict(os.environ))
        assert "PELICAN" in codex.api.take_requests(), command


def webdriver(path: str, body: Json | None = None) -> Any:  # noqa: ANN401
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(DRIVER + path, data, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=90) as response:
        return json.load(response)["value"]


def is_listening() -> bool:
    try:
        return webdriver("/status")["ready"]
    except OSError:
        return False


def test_firefox_is_opened_with_an_address_that_works_once() -> None:
    session = write_session(CACHE).stem
    xscriptd.run("sync")
    xscriptd.run("note", "add", "rejected", "Redis.", "--at", f"{session}:5")
    opener, opened = Path("/tmp/bin/xdg-open"), Path("/tmp/opened")
    opener.parent.mkdir()
    opener.write_text(f'#!/bin/sh\nprintf %s "$1" >{opened}\n')
    opener.chmod(0o755)
    os.environ["PATH"] = f"{opener.parent}:{os.environ['PATH']}"
    with (
        serving() as printed,
        subprocess.Popen(["/mnt/geckodriver/bin/geckodriver"], stdout=subprocess.DEVNULL) as driver,
    ):
        try:
            wait_until("the browser is asked for", lambda: opened.exists() and opened.read_text() != "")
            wait_until("the driver listens", is_listening)
            options = {"moz:firefoxOptions": {"args": ["-headless"], "binary": shutil.which("firefox-esr")}}
            session = (
                "/session/" + webdriver("/session", {"capabilities": {"alwaysMatch": options}})["sessionId"]
            )

            def run(script: str) -> Any:  # noqa: ANN401
                return webdriver(f"{session}/execute/sync", {"script": script, "args": []})

            def click_for(selector: str, text: str) -> None:
                wait_until(
                    f"{selector} is there", lambda: run(f"return !!document.querySelector('{selector}')")
                )
                run(f"document.querySelector('{selector}').click()")
                wait_until(f"{text} is shown", lambda: text in run("return document.body?.innerText ?? ''"))

            assert opened.read_text() != printed
            webdriver(f"{session}/url", {"url": opened.read_text()})
            assert "token" not in webdriver(f"{session}/url")
            click_for(".sessions .title", "Rejected")
            click_for(".notes.rejected .about .cite:last-child", "turn 2 of 3")
            click_for('[data-turn="1"]', "turn 3 of 3")
            urllib.request.urlopen(
                urllib.request.Request(f"{DRIVER}{session}/cookie", method="DELETE")
            ).close()
            webdriver(f"{session}/url", {"url": opened.read_text()})
            assert "Not signed in" in run("return document.title")
        finally:
            driver.terminate()


if __name__ == "__main__":
    suite.main(tools=["claude", "codex", "geckodriver", "playwright"])
