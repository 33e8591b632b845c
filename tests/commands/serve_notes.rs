//! What guards the browser's writes.

use std::process::Command;

use crate::blocks::holding;
use crate::harness::Home;
use crate::harness::records::*;
use crate::serve::{Served, assert_has, status};
use crate::unprivileged;

const ADD: &str = "change=add&kind=open&text=Coupons";

fn with_a_note() -> Home {
    let home = holding(&claude_exchange(&id(1), 0, "Make carts survive a restart.", "Saved."));
    home.ok(&["note", "add", "open", "Expiry.", "--at", &id(1)]);
    home
}

fn post(served: &Served, path: &str, origin: Option<&str>, form: &str) -> String {
    let origin = origin.map_or(String::new(), |origin| format!("\r\nOrigin: {origin}"));
    let content =
        format!("Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}", form.len());
    served.send(&format!("POST {path}"), &format!("Host: {}\r\n{content}{origin}", served.authority), form)
}

fn post_from_own_page(served: &Served, project: &str, form: &str) -> String {
    let path = format!("/project/{project}?token={}", served.token);
    post(served, &path, Some(&format!("http://{}", served.authority)), form)
}

#[test]
fn only_a_post_with_the_token_from_our_own_page_changes_a_note() {
    let home = with_a_note();
    let served = Served::new(&home);
    let done = format!("change=done&id={}", home.note_id("open", "Expiry"));
    let (own, with_token) =
        (format!("http://{}", served.authority), format!("/project/shop?token={}", served.token));
    let before = home.note("open", "Expiry");
    for form in [&done, ADD] {
        for path in ["/project/shop", "/project/shop?token=0"] {
            assert_eq!(status(&post(&served, path, Some(&own), form)), "401");
        }
        for origin in [
            None,
            Some("null"),
            Some("http://example.com"),
            Some("http://127.0.0.1:1"),
            Some(&format!("{own}0")),
        ] {
            assert_eq!(status(&post(&served, &with_token, origin, form)), "403", "{origin:?}");
        }
        assert_eq!(status(&served.get(&format!("/project/shop?{form}"))), "200");
    }
    let open = || home.json(&["search", "--kind", "open"]).as_array().unwrap().len();
    assert_eq!((open(), &home.note("open", "Expiry")["state"]), (1, &"holds".into()));

    assert_has(&post_from_own_page(&served, "shop", &done), &["303", "/project/shop?changed="]);
    assert_eq!(home.note("open", "Expiry")["state"], "done");
    post_from_own_page(&served, "shop", &done.replace("done", "undo"));
    assert_eq!(home.note("open", "Expiry"), before);
    assert_eq!(status(&post_from_own_page(&served, "shop", ADD)), "303");
    assert_eq!(home.note("open", "Coupons")["state"], "holds");
}

#[test]
fn a_stale_page_does_not_override_what_another_has_said() {
    let home = with_a_note();
    let served = Served::new(&home);
    let id = home.note_id("open", "Expiry");
    let press = |change: &str| post_from_own_page(&served, "shop", &format!("change={change}&id={id}"));
    assert_eq!([status(&press("drop")), status(&press("drop"))], ["303", "303"]);
    assert_has(&press("done"), &["409", "as dropped since the page was loaded: Expiry."]);
    assert_eq!(home.note("open", "Expiry")["state"], "dropped");
    press("undo");
    press("done");
    assert_eq!(home.note("open", "Expiry")["state"], "done");
}

#[test]
fn an_added_note_cites_a_line_only_if_it_was_given_one() {
    let home = with_a_note();
    home.ok(&["note", "add", "open", "Coupons.", "--at", &format!("{}:1", id(1))]);
    let page = Served::new(&home).get("/project/shop");
    let card = |words: &str| {
        let mut cards = page.split("<li class=\"note\"").filter_map(|rest| rest.split("</li>").next());
        cards.find(|card| card.contains(words)).unwrap()
    };
    assert_has(card("Coupons."), &["?line=1#L1", "/exchange/"]);
    assert!(!card("Expiry.").contains("?line"), "{page}");
}

#[test]
fn a_form_that_cannot_be_kept_says_why() {
    let home = with_a_note();
    let served = Served::new(&home);
    for (project, form, code, words) in [
        ("shop", "change=done&id=none", "422", "no note has the id"),
        ("shop", "change=add&kind=open&text=+", "422", "empty note"),
        ("blog", ADD, "422", "no session of this project"),
        ("shop", "change=add&kind=odd&text=a", "400", "cannot be read"),
        ("shop", "", "400", "cannot be read"),
    ] {
        let response = post_from_own_page(&served, project, form);
        assert_eq!(status(&response), code, "{form}");
        assert_has(&response, &[words]);
    }
}

#[test]
fn a_read_only_archive_has_no_forms_and_takes_none() {
    let home = with_a_note();
    assert_has(&Served::new(&home).get("/project/shop"), &["method=\"post\""]);
    let serve = unprivileged::command(&home, &["serve", "--port", "0", "--no-open"]);
    let chmod = |mode| {
        assert!(Command::new("chmod").args(["-R", mode]).arg(home.archive()).status().unwrap().success())
    };
    chmod("a-w");
    let served = Served::by(serve);
    let (page, answer) = (served.get("/project/shop"), post_from_own_page(&served, "shop", ADD));
    chmod("u+w");
    assert_has(&page, &["200 OK", "Expiry."]);
    assert!(!page.contains("method=\"post\""));
    assert_has(&answer, &["403", "read-only"]);
}
