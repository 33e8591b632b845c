#!/usr/bin/env python3
"""`serve` in headless Chromium."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harness import suite
from harness.sample import CACHE, call, write_session
from harness.xscriptd import Xscriptd

if TYPE_CHECKING:
    from playwright.sync_api import Page

MARKUP = (
    '<script>document.title="ran"</script> <img src=x onerror="document.title=`ran`"> </pre></title>'
    " [link](javascript:alert(1)) ![image](http://127.0.0.1:9/image.png) [L1](/export/x)"
    " <b id=live>pelican</b>"
)
DOT = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
xscriptd = Xscriptd()


@contextmanager
def browsing() -> Iterator["Page"]:
    """Yield the home page. Nothing may be loaded from elsewhere, and nothing may go wrong in the console."""
    sys.path.append("/mnt/python")
    from playwright.sync_api import sync_playwright

    xscriptd.run("sync")
    with subprocess.Popen(["xscriptd", "serve", "--no-open"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address, faults = server.stdout.readline().strip(), []
            origin = address.split("?")[0]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
                page.on("request", lambda it: it.url.startswith(origin) or faults.append(it.url))
                page.on("console", lambda it: faults.append(it.text))
                page.on("pageerror", lambda it: faults.append(it.message))
                page.goto(address)
                yield page
            assert not faults, faults
        finally:
            server.terminate()


def is_in_view(page: "Page", selector: str) -> bool:
    return 0 <= page.locator(selector).bounding_box()["y"] < page.viewport_size["height"]


def test_search_by_keyboard_open_a_hit_and_follow_a_citation() -> None:
    filler = [turn for step in range(60) for turn in call("Bash", "ok", command=f"make step{step}")]
    transcript = write_session([CACHE[0], *filler, *CACHE[1:]])
    xscriptd.run("sync")
    transcript.unlink()
    with browsing() as page:
        assert "token" not in page.url and "exists only here" in page.inner_text("h1")
        page.keyboard.press("Control+k")
        page.keyboard.type("where did I reject redis server\n")
        page.wait_for_selector(".hits mark:text('Redis')")
        page.click(".hits a")
        page.wait_for_selector(".target:has-text('Redis')")
        assert is_in_view(page, ".target")

        page.click("header a:text('Brief')")
        page.click(".brief li:has-text('Leave the wish list') a")
        page.wait_for_selector(".target:has-text('Leave the wish list')")
        assert is_in_view(page, ".target")
        page.click("summary:has-text('Edit')")
        assert page.inner_text(".diff .added").strip() == "+    return sum(prices(items))"

        page.click("button:text('Restore')")
        page.wait_for_selector("#copied code")
        assert page.evaluate("navigator.clipboard.readText()") == f"xscriptd restore {transcript.stem}"
        with page.expect_download() as download:
            page.click("a:text('Markdown')")
        assert "No Redis" in download.value.path().read_text()

        page.set_viewport_size({"width": 360, "height": 700})
        for address in (page.url, page.url.split("?")[0], page.url.split("session")[0]):
            page.goto(address)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_images_and_subagents_load_in_place() -> None:
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": DOT}}
    transcript = write_session(
        [("user", [{"type": "text", "text": "Look."}, image]), *call("Agent", "Fine", prompt="Review.")]
    )
    lines = transcript.read_text().splitlines()
    transcript.write_text(
        "\n".join([*lines[:-1], lines[-1][:-1] + ', "toolUseResult": {"agentId": "a1"}}\n'])
    )
    subagent = transcript.with_suffix("") / "subagents/agent-a1.jsonl"
    subagent.parent.mkdir(parents=True)
    write_session([("user", "Review."), ("assistant", "No rounding bugs.")]).rename(subagent)
    with browsing() as page:
        page.click(".sessions a")
        page.click("text=Full transcript")
        page.wait_for_load_state()
        assert (
            page.locator(".transcript img").evaluate("image => image.decode().then(() => image.naturalWidth)")
            == 1
        )
        page.click(".subagent > summary")
        page.wait_for_selector(".subagent .assistant:has-text('No rounding bugs')")


def test_a_transcript_full_of_markup_stays_text() -> None:
    turns = [("user", MARKUP), ("assistant", MARKUP), *call(MARKUP[:60], MARKUP, command=MARKUP)]
    turns += call("Edit", MARKUP, file_path=MARKUP, old_string=MARKUP, new_string=f"{MARKUP}!")
    session = write_session([*turns, *call("ExitPlanMode", "", plan=MARKUP)], project='"><b id=live>').stem
    with browsing() as page:
        origin = page.url
        for path in (
            "",
            "search?q=pelican+%22%3E%3Cb+id%3Dlive%3E",
            f"session/{session}",
            f"session/{session}?from=1",
        ):
            page.goto(origin + path)
            assert page.title() != "ran" and "<" in page.inner_text("main"), path
            live = "#live, main script, main img, [href^='javascript:'], [href='/export/x']"
            assert page.locator(live).count() == 0, path


if __name__ == "__main__":
    suite.main(tools=["playwright"])
