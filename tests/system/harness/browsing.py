"""`serve`, and headless Chromium on it."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.sync_api import Page

WCAG_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


@contextmanager
def serving(*flags: str) -> Iterator[str]:
    """Yield the address that it prints."""
    with subprocess.Popen(["xscriptd", "serve", *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@contextmanager
def browsing() -> Iterator["Page"]:
    """Yield the home page. Nothing may be loaded from elsewhere, and no script or policy may fail."""
    sys.path.append("/mnt/python")
    from playwright.sync_api import sync_playwright

    subprocess.run(["xscriptd", "sync"], check=True, capture_output=True)
    with serving("--no-open") as address, sync_playwright() as playwright:
        origins, faults = (address.split("?")[0], "http://localhost:"), []
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        page.on("request", lambda it: it.url.startswith(origins) or faults.append(it.url))
        page.on("console", lambda it: "status of 4" in it.text or faults.append(it.text))
        page.on("pageerror", lambda it: faults.append(it.message))
        page.goto(address)
        yield page
    assert not faults, faults


def is_in_view(page: "Page", selector: str) -> bool:
    return 0 <= page.locator(selector).bounding_box()["y"] < page.viewport_size["height"]


def violations(page: "Page") -> list[str]:
    page.evaluate(Path("/mnt/axe.js").read_text())
    found = page.evaluate("tags => axe.run({runOnly: tags, preload: false})", WCAG_AA)["violations"]
    return [f"{it['id']}: {it['nodes'][0]['html'][:200]}" for it in found]


def copied_by(page: "Page", button: str) -> str:
    page.click(f"button:text-is('{button}')")
    command = page.get_attribute(f"button:text-is('{button}')", "data-copy")
    page.locator("#copied code").filter(has_text=command).wait_for()
    return page.evaluate("navigator.clipboard.readText()")
