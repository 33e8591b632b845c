//! `export`

use serde_json::json;

use crate::blocks::*;
use crate::harness::Home;
use crate::harness::records::*;
use crate::scenes::*;

#[test]
fn markup_in_a_transcript_stays_text() {
    let s = id(1);
    let evil =
        "See </title><script>x</script> <img src=x> ![a](https://x.test/a.png) [b](javascript:x) **bold**";
    let home =
        holding(&(claude_exchange(&s, 0, evil, evil) + &call(&s, 0, "<img>", json!({}), evil, json!({}))));
    let page = home.ok(&["export", &s, "--format", "html"]).says("<strong>bold</strong>").stdout;
    for live in ["<script", "<img", "<link", "href=\"javascript", "url(", "@import"] {
        assert!(!page.contains(live), "{live} in {page}");
    }
    let markdown = home.ok(&["export", &s]).says("**bold**").stdout.replace("\\<", "");
    for live in ["<script", "<img", "![", "[b]("] {
        assert!(!markdown.contains(live), "{live} in {markdown}");
    }
    assert_eq!(home.ok(&["export", &s, "--format", "json"]).json()["events"][1]["text"], evil);
}

#[test]
fn a_tab_does_not_pass_markup_off_as_code() {
    let home = holding(&claude_exchange(&id(1), 0, "Hello", "Look:\n\n\t<img src=x>"));
    home.ok(&["export", &id(1)]).says("&lt;img");
}

#[test]
fn markdown_keeps_the_backslashes_of_a_path() {
    let text = r"See D:\posh\.claude, `C:\x\.y` and D:\a\<img src=x>. Not \*bold\*.";
    let home = holding(&claude_exchange(&id(1), 0, "Where is it?", text));
    home.ok(&["export", &id(1)])
        .says(r"> See D:\posh\\.claude, `C:\x\.y` and D:\a\\&lt;img src=x>. Not \*bold\*.");
}

#[test]
fn scrubbing_removes_the_person_and_says_what_went() {
    let s = id(1);
    let output = "\u{1b}[0m/home/carol/x /var/home/dmitri/x C:\\Users\\erika\\x /Users/Gus Hale/x josé@münchen.test -home-alice-shop";
    let transcript =
        claude_exchange(&s, 0, "Alice here, bob@example.com", "See src/home/index.ts, icon@2x.png")
            + &shell(&s, 0, "ls /Users/frank/src", output);
    let home = holding(&transcript.replace(CWD, "/home/alice/shop"));
    for format in ["md", "html", "json"] {
        let ran = home.ok(&["export", &s, "--scrub", "--format", format]).says("~/shop");
        for name in ["alice", "bob", "carol", "dmitri", "erika", "frank", "hale", "josé"] {
            assert!(!ran.stdout.to_lowercase().contains(name), "{name} in {}", ran.stdout);
            assert!(ran.stderr.to_lowercase().contains(name), "no {name} in {}", ran.stderr);
        }
        assert!(ran.stdout.contains("src/home/index.ts, icon@2x.png"));
    }
    home.ok(&["export", &s]).says("bob@example.com");
}

#[test]
fn the_output_s_name_chooses_the_format() {
    let (home, s, _) = pruned();
    home.ok(&["export", &s, "-o", "page.html"]);
    assert!(text(home.path.join("page.html")).starts_with("<!doctype html>"));
}

#[test]
fn a_transcript_is_never_overwritten_under_another_name() {
    let (home, s) = (Home::new(), id(1));
    let paths = [claude_path(&s), "copy.jsonl".into()].map(|path| home.write(path, claude(&s, 0..1)));
    home.ok(&["sync"]);
    std::os::unix::fs::symlink(&paths[0], home.path.join("link.md")).unwrap();
    home.run(&["export", &s, "-o", "link.md"]).expect(1);
    home.run(&["export", &s, "-o", &claude_path(&s)]).expect(1);
    home.run(&["export", "copy.jsonl", "-o", "./copy.jsonl"]).expect(1);
    assert_eq!(paths.map(text), [claude(&s, 0..1), claude(&s, 0..1)]);
}

#[test]
fn a_line_separator_is_kept() {
    let home = holding(&claude_exchange(&id(1), 0, "one\u{2028}two", "Done"));
    for format in ["md", "html"] {
        home.ok(&["export", &id(1), "--format", format]).says("one\u{2028}two");
    }
}
