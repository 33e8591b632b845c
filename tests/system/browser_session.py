#!/usr/bin/env python3
"""A session's page in headless Chromium."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from harness import suite
from harness.browsing import browsing, copied_by, is_in_view, violations
from harness.sample import CACHE, Turn, call, write_session
from harness.xscriptd import Xscriptd
from rigs.mock_api import Json

if TYPE_CHECKING:
    from playwright.sync_api import Page

PARENT, EDITED, FORK, SUBAGENT = (f"0000000{number}-0000-4000-8000-000000000000" for number in (1, 2, 3, 4))
xscriptd = Xscriptd()


def steps(number: int) -> list[Turn]:
    return [turn for step in range(number) for turn in call("Bash", "ok", command=f"make step{step}")]


def is_below_the_bars(page: "Page", selector: str) -> bool:
    bars = page.locator(".toolbar").bounding_box()
    return (
        is_in_view(page, selector)
        and page.locator(selector).bounding_box()["y"] >= bars["y"] + bars["height"]
    )


def head(thread: str, **more: object) -> Json:
    return {"type": "session_meta", "payload": {"id": thread, "cwd": "/work/shop", **more}}


def exchange(prompt: str) -> list[Json]:
    said = [("user_message", prompt), ("agent_message", f"Done: {prompt}")]
    return [{"type": "event_msg", "payload": {"type": kind, "message": text}} for kind, text in said]


def write_rollout(name: str, records: list[Json]) -> Json:
    """Return what names it as the base of another."""
    path = Path.home() / f".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        for ordinal, record in enumerate(records):
            print(json.dumps({"timestamp": "2026-03-01T10:00:00Z", "ordinal": ordinal, **record}), file=file)
    return {"thread_id": name, "end_byte_offset": path.stat().st_size}


def test_resume_keeps_the_newer_turns_of_a_shrunk_session() -> None:
    transcript = write_session(CACHE)
    xscriptd.run("sync")
    with browsing() as page:
        write_session([*CACHE[:4], ("user", "Try herons."), ("assistant", "Tried.")])
        page.click(".sessions .title")
        assert "the agent's, which Restore would take out" in page.inner_text(".safety")
        assert "run xscriptd sync" in page.inner_text(".safety")
        xscriptd.attempt("sync")
        page.reload()
        resume = copied_by(page, "Resume")
        assert f"--resume {transcript.stem}" in resume and "restore" not in resume
        assert not violations(page)
        page.click("text=See the versions")
        assert is_in_view(page, ".versions")
        page.click("text=Read the newer turns")
        page.wait_for_selector(".target:has-text('herons')")

        write_session(
            [*CACHE[:4], *((role, f"More {n}") for n in range(12) for role in ("user", "assistant"))]
        )
        xscriptd.attempt("sync")
        page.reload()
        assert "still has the most" in page.inner_text(".safety")
        assert "restore" not in page.get_attribute("button:text-is('Resume')", "data-copy")


def test_forks_and_subagents_count_only_their_own_turns() -> None:
    first = [head(PARENT), *exchange("Mend the cart."), *exchange("Test it.")]
    base = write_rollout(PARENT, first)
    write_rollout(f"{PARENT}_{EDITED}", [head(PARENT, history_base=base), *exchange("Ship it.")])
    write_rollout(FORK, [head(FORK, forked_from_id=PARENT, history_base=base), *exchange("Try a generator.")])
    spawned = {"source": {"subagent": {}}, "parent_thread_id": PARENT, "subagent_history_start_ordinal": 6}
    write_rollout(SUBAGENT, [head(SUBAGENT, **spawned), *first, *exchange("Review it.")])
    with browsing() as page:
        origin = page.url
        page.goto(f"{origin}session/{PARENT}")
        assert "3 turns" in page.inner_text("aside dl")
        for turn in (1, 2, 3):
            page.keyboard.press("n")
            page.wait_for_selector(f"#turn:text('turn {turn} of 3')")
        page.click("details:has-text('1 fork') a")
        page.wait_for_url(f"**/{FORK}")
        page.wait_for_load_state()
        page.keyboard.press("n")
        page.wait_for_selector("#turn:text('turn 1 of 1')")
        assert "1 turn," in page.inner_text("aside dl") and "generator" in page.inner_text(".human")
        for view in ("", "?from=1"):
            page.goto(f"{origin}session/{SUBAGENT}{view}")
            assert page.locator(".human, .outline").count() == 0
            assert page.locator(".inherited:has-text('Prompt to the parent session')").count() == 2


def test_citations_paths_and_the_edges_of_pages() -> None:
    paths = [r"D:\posh\.claude", r"src\__init__.py", r"D:\posh\.git\a.md", r"C:\x\.y"]
    reply = "In {} and {}, see [the notes]({}) or `{}`. Not \\*bold\\*.".format(*paths)
    turns = [("user", "Build it."), *steps(149), *call("Bash", "No rule", fails=True, command="make all")]
    transcript = write_session([*turns, ("assistant", reply), *steps(149), ("assistant", "The last word.")])
    transcript.write_text(transcript.read_text().rstrip("\n"))
    with browsing() as page:
        page.goto(f"{page.url}session/{transcript.stem}:157")
        assert is_below_the_bars(page, ".target")
        assert "Bash failed" in page.inner_text("#L300 summary")
        page.keyboard.press("e")
        with page.expect_navigation():
            page.keyboard.press("]")
        assert page.locator(".transcript details:not([open])").count() == 0
        assert page.locator("#L301.failed").count() == 1
        for text in [*paths, "Not *bold*."]:
            assert text in page.inner_text("#L302"), page.inner_text("#L302")
        with page.expect_navigation():
            page.keyboard.press("G")
        assert is_in_view(page, "#L601") and "of 601" in page.inner_text(".toolbar")


def test_keys_keep_the_place_and_go_through_a_grind() -> None:
    turns = [("user", "Make the tests of the cart pass."), *steps(40)]
    for number in range(5):
        turns += call("Edit", "Edited", file_path="/work/shop/cart.py", old_string="a", new_string="b")
        turns += [*call("Bash", "1 failed", fails=True, command="pytest"), ("user", f"Again, {number}")]
    session = write_session([*turns, *steps(40)]).stem
    with browsing() as page:
        page.goto(f"{page.url}session/{session}")
        assert page.locator(".grind .human").count() > 1
        for turn in range(1, 7):
            page.keyboard.press("n")
            page.wait_for_selector(f"#turn:text('turn {turn} of 6')")
            assert is_below_the_bars(page, ".human:focus")

        page.click(".outline a:text('Again, 2')")
        page.wait_for_selector(".target:focus")
        page.keyboard.press("n")
        page.keyboard.press("Tab")
        assert page.locator(".human:has-text('Again, 3') .line:focus").count() == 1
        place = page.evaluate("scrollY")
        for enter in (lambda: page.keyboard.press("/"), lambda: page.focus("[name=line]")):
            enter()
            page.keyboard.type("12")
            assert page.input_value("input:focus") == "12"
            page.keyboard.press("Escape")
            assert (page.locator("input:focus").count(), page.evaluate("scrollY")) == (0, place)
        for key in ("p", "/", "Escape", "Tab"):
            page.keyboard.press(key)
        assert page.locator(".human .line:focus").count() == 1


def test_an_exchange_that_fails_to_load_says_so_and_is_tried_again() -> None:
    write_session(CACHE)
    with browsing() as page:
        page.click(".sessions .title")
        page.wait_for_load_state()
        cookies = page.context.cookies()
        page.context.clear_cookies()
        page.click(".note summary")
        page.wait_for_selector("[role=alert]:has-text('could not be loaded')")
        page.context.add_cookies(cookies)
        page.click("text=Try again")
        page.wait_for_selector(".note .human")
        assert page.locator("[role=alert]").count() == 0


def test_a_phone_has_room_and_an_export_has_notes_tasks_and_distinct_ids() -> None:
    started = call("Agent", "Fine", prompt="Review.")
    started[0][1].insert(0, {"type": "text", "text": "I will ask for a review."})
    transcript = write_session([*CACHE, *steps(30), *started, *steps(30)])
    records = [json.loads(line) for line in transcript.read_text().splitlines()]
    records[-61]["toolUseResult"] = {"agentId": "a1"}
    records.append({"type": "custom-title", "customTitle": "A title that goes on. " * 12})
    transcript.write_text("".join(json.dumps(record) + "\n" for record in records))
    subagent = transcript.with_suffix("") / "subagents/agent-a1.jsonl"
    subagent.parent.mkdir(parents=True)
    write_session([("user", "Review the rounding."), ("assistant", "No bugs.")]).rename(subagent)
    xscriptd.run("sync")
    xscriptd.run("note", "add", "rejected", "A second server.", "--at", f"{transcript.stem}:5")
    with browsing() as page:
        origin = page.url
        page.set_viewport_size({"width": 390, "height": 664})
        page.select_option("[name=project]", label="shop")
        with page.expect_navigation():
            page.click("button:text('Filter')")
        assert is_in_view(page, ".sessions .about")
        page.click(".sessions .title")
        assert page.locator(".session h1").bounding_box()["height"] < 80
        page.goto(f"{origin}session/{transcript.stem}/agent-a1")
        with page.expect_navigation():
            page.click("text=Go to the call")
        assert is_below_the_bars(page, ".call.target summary")

        xscriptd.run("export", transcript.stem, "--output", "/tmp/export.html")
        export = page.context.new_page()
        export.goto("file:///tmp/export.html")
        ids = export.locator("[id]").evaluate_all("all => all.map(it => it.id)")
        assert len(ids) == len(set(ids)) > 100
        assert "Review the rounding" in export.text_content(".subagent > summary")
        assert "Leave the wish list" in export.inner_text(".export > header")
    for kind in ("md", "html", "json"):
        assert "Rejected: A second server." in xscriptd.run("export", transcript.stem, "--format", kind)


if __name__ == "__main__":
    suite.main(tools=["axe", "playwright"])
