#!/usr/bin/env python3
"""A project's page, the search and the chart, in headless Chromium."""

import json
import sys
from pathlib import Path

from harness import suite
from harness.browsing import browsing, is_in_view, violations
from harness.sample import CACHE, call, write_session
from harness.xscriptd import DEFAULT_ARCHIVE, Xscriptd

# It notes each line `kind: text`. A review has a verdict on each note, by the note's first word.
MODEL = r"""
import json, re, sys
prompt = sys.stdin.read()
if prompt.startswith("Review"):
    lines = prompt.split("\nBEGIN", 1)[1].split("\nEND")[0].splitlines()
    def first(words): return next(line.split()[0] for line in lines if words in line)
    for line in lines:
        if "Major" in line or "Minor" in line:
            print(json.dumps({"note": line.split()[0], "verdict": "major" if "Major" in line else "minor"}))
    print(json.dumps({"note": first("Exports come"), "verdict": "done", "by": first("Exports work")}))
    print(json.dumps({"note": first("Prices are slow"), "verdict": "done", "by": "4f1c2ab"}))
else:
    print(json.dumps({"title": "By the script"}))
    for line, kind, text in re.findall(r"- \[L(\d+)\].*\n  (open|outcome): (.*)", prompt):
        print(json.dumps({"kind": kind, "text": text, "evidence": [{"line": int(line), "quote": text}]}))
"""
xscriptd = Xscriptd()


def write_notes(*notes: str, days_ago: int) -> Path:
    turns = [("user", f"Work on the cart for {days_ago} days."), ("assistant", "Yes.")]
    turns += [turn for note in notes for turn in (("user", note), ("assistant", "Noted."))]
    return write_session(turns, days_ago=days_ago)


def test_a_ledger_is_read_and_worked_through() -> None:
    major = [f"open: Major task {name}." for name in "ABCDEFGH"]
    others = ["open: Minor wart.", "open: Exports come later.", "open: Prices are slow."]
    session = write_notes(*major, *others, days_ago=9).stem
    write_notes("outcome: Exports work.", days_ago=5)
    write_session(CACHE)
    config = Path.home() / ".config/xscriptd/config.toml"
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(f"[models.script]\ncommand = {json.dumps([sys.executable, '-c', MODEL])}\n")
    with browsing() as page:
        pages = [f"{page.url}session/{session}", f"{page.url}project/shop"]
        for address in pages:
            page.goto(address)
            page.click(".reach:has-text('A model would add') code")
            assert page.evaluate("getSelection().toString()").startswith("xscriptd brief ")
        xscriptd.run("brief", "--project", "shop", "--model", "script")
        for address, words in zip(
            pages, ("reviewed by script", "script on 3 of 3 sessions. Reviewed"), strict=True
        ):
            page.goto(address)
            assert words in page.inner_text("main")

        assert page.locator(".notes.open .note:visible").count() == len(major)
        assert page.is_hidden("text=Minor wart") and page.is_hidden("text=Exports come later")
        page.click("h2:text('Closed notes')")
        page.click(".note:has-text('Exports come') .proof summary")
        page.wait_for_selector(".proof .human:has-text('Exports work')")
        page.click(".note:has-text('Prices are slow') .proof summary:has-text('commit 4f1c2ab')")
        page.wait_for_selector(".proof .transcript:has-text('Commit this')")

        page.click("h2:text('Minor notes')")
        page.click(".note:has-text('Minor wart') button:text('Wrong')")
        page.wait_for_selector(".receipt:has-text('Now dropped: Minor wart')")
        page.click(".note:has-text('task A') button:text('Done')")
        page.wait_for_selector(".receipt:has-text('Now done: Major task A')")
        assert is_in_view(page, ".receipt") and is_in_view(page, ".note:has-text('task B')")
        assert "task A" not in xscriptd.run("search", "--kind", "open")
        page.set_viewport_size({"width": 390, "height": 800})
        # A button that has scrolled halfway under the bars would count as too small.
        page.evaluate("scrollTo(0, 0)")
        assert not violations(page), violations(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.click(".receipt button:text('Undo')")
        page.wait_for_selector(".notes.open .note:has-text('task A')")

        page.select_option(".add select", "rejected")
        page.fill(".add input", "No <b>coupons</b>.")
        page.press(".add input", "Enter")
        page.wait_for_selector(".notes.rejected .note:has-text('No <b>coupons</b>.')")
        assert "coupons" in xscriptd.run("search", "--kind", "rejected")


def test_every_file_opens_on_its_request_and_reason() -> None:
    plan = "# Taxes\n\n## Context\n\nTotals are a cent off, since each line is rounded by itself."
    turns = [
        ("user", "Make the totals agree with the invoice."),
        *call("ExitPlanMode", "Approved", plan=plan),
    ]
    for name in [*(f"/work/shop/tax{number:02}.py" for number in range(20)), "$tmpfile"]:
        turns += call("Write", "Written", file_path=name, content="total = round(sum(lines))")
    write_session(turns)
    with browsing() as page:
        page.goto(f"{page.url}project/shop")
        assert page.locator(".file").count() == 20
        page.click("summary:text('5 more files')")
        page.click(".file code:text('tax19.py')")
        page.wait_for_selector("#file .note:has-text('a cent off')")
        page.click("#file .note:has-text('Asked: “Make the totals') .cite")
        page.wait_for_selector(".target:has-text('Make the totals')")
        page.go_back()
        page.wait_for_selector("#file .note:has-text('a cent off')")
        assert not violations(page)


def test_a_path_with_dots_is_the_file_that_it_leads_to() -> None:
    turns = [("user", "Make the totals agree with the invoice.")]
    for name in [
        "/work/shop/src/../tax.py",
        "./tax.py",
        "../shop/tax.py",
        "../blog/a.py",
        "../../../../b.py",
    ]:
        turns += call("Write", "Written", file_path=name, content="total = round(sum(lines))")
    write_session(turns)
    with browsing() as page:
        page.goto(f"{page.url}project/shop")
        assert page.locator(".file code").all_inner_texts() == ["tax.py"]


def test_a_snippet_shows_a_table_without_its_bars() -> None:
    table = "Sizes:\n\n| Bird | Change |\n|:--|---:|\n| pelican | -5 |\n| `a | b` | 7 |"
    write_session([("user", "Weigh the birds."), ("assistant", table)])
    write_session([("user", "Count the birds."), ("assistant", "Run cat heron | wc --- | less.")])
    with browsing() as page:
        origin = page.url
        for word, snippet in [
            ("pelican", "Sizes: · Bird · Change · pelican · -5 · a | b · 7 ·"),
            ("heron", "Run cat heron | wc --- | less."),
        ]:
            page.goto(f"{origin}search?q={word}")
            assert page.inner_text(".hits dd:has(mark)") == snippet


def test_a_search_stays_in_its_project_and_says_where_it_looked() -> None:
    reply = "## Result\n\nThe **pelican** is in `cart.py`, as [the guide](docs/guide.md) says of src/**/*.py."
    reply += " f(**a, **b) x[0](a.b)"
    with browsing() as page:
        origin = page.url
        for path in ("", "projects", "search?q=pelican"):
            page.goto(origin + path)
            assert "~/.codex" in page.inner_text("main") and DEFAULT_ARCHIVE.name in page.inner_text(
                "main dd"
            )
        write_session([("user", "Find the bird in the shop."), ("assistant", reply)])
        write_session([("user", "Draw a pelican."), ("assistant", "Done.")], project="blog")
        xscriptd.run("sync")
        page.goto(f"{origin}project/shop")
        page.fill("#search", '"guide pelican"')
        page.press("#search", "Enter")
        page.wait_for_selector("text=It looked in 1 session of the archive at")
        page.click("text=Search without the quotes")
        page.wait_for_selector("h2:has-text('1 hit')")
        assert (
            page.inner_text(".hits dd:has(mark)")
            == "Result The pelican is in cart.py, as the guide says of src/**/*.py. f(**a, **b) x[0](a.b)"
        )


def test_a_resumed_session_counts_only_in_the_months_of_its_turns() -> None:
    transcript = write_session(CACHE, days_ago=400)
    lines = transcript.read_text().splitlines(keepends=True)
    transcript.write_text(
        "".join([*lines[:4], *(line.replace("2025-02-", "2026-02-") for line in lines[4:])])
    )
    with browsing() as page:
        bars = [bar.get_attribute("title") for bar in page.locator(".bars a").all()]
        assert bars == ["2025-02-01 to 2025-02-28: 1 present", "2026-02-01 to 2026-02-28: 1 present"]


if __name__ == "__main__":
    suite.main(tools=["axe", "playwright"])
