#!/usr/bin/env python3
"""`serve` in headless Chromium."""

import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from harness import suite
from harness.browsing import browsing, copied_by, is_in_view, violations
from harness.sample import CACHE, call, write_session
from harness.xscriptd import Xscriptd

MARKUP = (
    '<script>document.title="ran"</script> <img src=x onerror="document.title=`ran`"> </pre></title>'
    " [link](javascript:alert(1)) ![image](http://127.0.0.1:9/image.png) [L1](/export/x)"
    " <b id=live>pelican</b>"
)
DOT = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
xscriptd = Xscriptd()


def write_a_long_session() -> Path:
    """Its turns lie pages apart."""
    turns = []
    for number in range(4):
        turns += [("user", f"Now do part {number} of the work."), ("assistant", "Working.")]
        turns += [turn for step in range(200) for turn in call("Bash", "ok", command=f"make step{step}")]
    return write_session([*turns, ("assistant", "All done.")])


def test_search_by_keyboard_open_a_hit_and_follow_a_citation() -> None:
    filler = [turn for step in range(60) for turn in call("Bash", "ok", command=f"make step{step}")]
    transcript = write_session([CACHE[0], *filler, *CACHE[1:]])
    xscriptd.run("sync")
    xscriptd.run("note", "add", "rejected", "Redis.", "--at", f"{transcript.stem}:125")
    xscriptd.run("note", "add", "open", "Mend the wish list.", "--at", f"{transcript.stem}:131")
    transcript.unlink()
    with browsing() as page:
        assert "token" not in page.url and "exists only here" in page.inner_text("h1")
        page.keyboard.press("Control+k")
        page.keyboard.type("where did I reject redis server\n")
        page.wait_for_selector(".hits mark:text('Redis')")
        page.click(".hits a")
        page.wait_for_selector(".target:has-text('Redis')")
        assert is_in_view(page, ".target")

        page.click("header a:text('Notes')")
        page.click(".notes.rejected summary")
        page.wait_for_selector(".notes.rejected .assistant:has-text('two ways out')")
        page.click(".notes.open .note:has-text('the wish list') .cite")
        page.wait_for_selector(".target:has-text('the wish list')")
        assert is_in_view(page, ".target")
        page.click("summary:has-text('Edit')")
        assert page.inner_text(".diff .added").strip() == "+    return sum(prices(items))"

        assert copied_by(page, "Restore") == f"xscriptd restore {transcript.stem}"
        with page.expect_download() as download:
            page.click("a:text('Markdown')")
        assert "No Redis" in download.value.path().read_text()


def test_filters_stay_with_a_search_and_with_their_page() -> None:
    write_session(CACHE, days_ago=60)
    write_session([("user", "Make the cart blue."), ("assistant", "Done.")], project="blog")
    with browsing() as page:
        page.fill("#search", "cart")
        page.select_option("[name=project]", label="shop")
        page.fill("[name=until]", "2026-02-15")
        page.press("#search", "Enter")
        page.wait_for_selector(".hits")
        page.fill("#search", "blue")
        page.press("#search", "Enter")
        page.click("text=Drop all filters")
        page.wait_for_selector(".hits mark:text('blue')")

        page.click(".brand")
        page.select_option("[name=project]", label="blog")
        page.click("button:text('Filter')")
        page.wait_for_selector("h2:text-is('1 session')")
        page.go_back()
        page.wait_for_selector("h2:text-is('2 sessions')")
        assert page.input_value("[name=project]") == ""
        page.focus("button:text('Filter')")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.wait_for_selector("h2:text-is('1 session')")
        assert (page.input_value("[name=since]"), page.locator(".bars a").count()) == ("2026-01-26", 2)


def test_a_long_session_is_read_to_its_end_by_keys() -> None:
    session = write_a_long_session().stem
    with browsing() as page:
        page.goto(f"{page.url}session/{session}?line=1")
        for key, turn in (("n", 2), ("n", 3), ("p", 2)):
            page.keyboard.press(key)
            page.wait_for_selector(f"#turn:text('turn {turn} of 4')")
            assert is_in_view(page, f".human:has-text('part {turn - 1}')")
        page.keyboard.press("e")
        assert page.locator(".transcript details:not([open])").count() == 0
        with page.expect_navigation():
            page.keyboard.press("G")
        assert is_in_view(page, ".assistant:has-text('All done')")
        page.click(".outline a:text('part 0')")
        page.wait_for_selector(".target:has-text('part 0')")


def test_a_link_in_notes_on_another_site_works_and_times_are_local() -> None:
    os.environ["TZ"] = "JST-9"
    session = write_session(CACHE).stem
    notes = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="/tmp"))
    threading.Thread(target=notes.serve_forever, daemon=True).start()
    with browsing() as page:
        Path("/tmp/notes.html").write_text(f'<a href="{page.url}session/{session}@1?line=1">a line</a>')
        page.goto(f"http://localhost:{notes.server_port}/notes.html")
        page.click("a")
        page.wait_for_selector(".target header:has-text('2026-03-30 18:00')")
        assert "2026-03-30 18:00" in page.inner_text("aside")


def test_every_page_meets_wcag_aa_and_fits_a_phone() -> None:
    session, long = write_session(CACHE, days_ago=90).stem, write_a_long_session().stem
    paths = ["", "search?q=cart", "projects", "project/shop", f"session/{session}", "?since=soon"]
    paths += [f"session/{session}?line=6", f"session/{long}?from=1"]
    with browsing() as page:
        origin = page.url
        for width, scheme in ((1280, "light"), (390, "dark")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            for path in paths:
                page.goto(origin + path)
                assert not violations(page), (path, width, violations(page))
                assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert page.locator(".transcript").bounding_box()["y"] < 480
        page.context.clear_cookies()
        assert page.goto(origin).status == 401 and not violations(page)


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
        page.click(".sessions .title")
        page.wait_for_selector(".transcript img")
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
            "projects",
            "project/%22%3E%3Cb%20id%3Dlive%3E",
            "search?q=pelican+%22%3E%3Cb+id%3Dlive%3E",
            f"session/{session}",
            f"session/{session}?from=1",
        ):
            page.goto(origin + path)
            assert page.title() != "ran" and "<" in page.inner_text("main"), path
            live = "#live, main script, main img, [href^='javascript:'], [href='/export/x']"
            assert page.locator(live).count() == 0, path


if __name__ == "__main__":
    suite.main(tools=["axe", "playwright"])
