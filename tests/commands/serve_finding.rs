//! The browser's verdict, chart, search and projects.

use std::collections::BTreeSet;

use serde_json::json;

use crate::blocks::{call, holding};
use crate::harness::Home;
use crate::harness::records::*;
use crate::serve::{Served, assert_has, status};

const DAY: u32 = 24 * 60;

fn archived(transcripts: impl IntoIterator<Item = (u32, String)>) -> Home {
    let home = Home::new();
    for (number, transcript) in transcripts {
        home.write(claude_path(&id(number)), transcript);
    }
    home.ok(&["sync"]);
    home
}

#[test]
fn a_bar_is_a_month_of_the_calendar_and_holds_what_its_link_lists() {
    let exchange = |number, day: u32| claude_exchange(&id(number), day * DAY, "About pelicans", "Yes");
    let home = archived([(1, exchange(1, 40) + &exchange(1, 70)), (2, exchange(2, 290))]);
    let served = Served::new(&home);
    let bars = [
        "2026-04-01 to 2026-04-30: 1 present",
        "2026-05-01 to 2026-05-31: 1 present",
        "2026-12-01 to 2026-12-31",
    ];
    assert_has(&served.get("/"), &bars);
    let april = served.get("/?since=2026-04-01&until=2026-04-30");
    assert_has(
        &april,
        &[&bars[..], &[">1 session<", "type=\"date\" name=\"since\" value=\"2026-04-01\""]].concat(),
    );
    assert_has(&served.get("/?since=7d&agent=pi"), &["200 OK", "href=\"?agent=pi\"", "Drop all filters"]);
}

#[test]
fn the_pages_of_a_search_hold_each_hit_once() {
    let transcript =
        |number| (number, claude_exchange(&id(number), number, &format!("Test number {number}"), "Yes"));
    let home = archived((1..=47).map(transcript));
    let served = Served::new(&home);
    let mut links = Vec::new();
    for page in 0..3 {
        let response = served.get(&format!("/search?q=test&page={page}"));
        assert_has(&response, &["47 hits", &format!("Page {} of 3", page + 1)]);
        links.extend(response.split("class=\"title\" href=\"").skip(1).map(|rest| rest[..45].to_owned()));
    }
    assert_eq!((links.len(), BTreeSet::from_iter(&links).len()), (47, 47));
}

#[test]
fn the_verdict_follows_the_configuration_and_says_what_is_due() {
    let home = archived([(1, claude_exchange(&id(1), 0, "About pelicans", "Yes"))]);
    crate::harness::set_age(&home.path.join(claude_path(&id(1))), 28);
    home.ok(&["sync"]);
    let served = Served::new(&home);
    assert_has(&served.get("/"), &["verdict caution", "Nothing is archiving", "1 due for cleanup"]);

    let other = home.write(claude_path(&id(2)).replace(".claude", "other"), claude(&id(2), 0..1));
    crate::harness::set_age(&other, 1);
    home.configure("[roots]\nclaude = ['~/other']");
    assert_has(&served.get("/"), &["verdict alarm", "Not everything is safe"]);

    let _daemon = home.daemon(&[]);
    crate::harness::wait_until("the verdict is green", || served.get("/").contains("class=\"verdict\""));
    home.write(claude_path(&id(1)), claude_stub(&id(1)));
    let page = served.get("/");
    assert!(
        page.split("class=\"trouble\"")
            .nth(1)
            .unwrap()
            .split("Fix:")
            .next()
            .unwrap()
            .contains("About pelicans")
    );
}

#[test]
fn every_error_is_a_page_with_a_way_back() {
    let home = holding(&claude(&id(1), 0..1));
    let served = Served::new(&home);
    let session = format!("/session/{}", id(1));
    for (path, code) in [
        (&*format!("{session}?line=abc"), "400"),
        (&format!("/export/{}?format=doc", id(1)), "400"),
        ("/search?q=a&kind=odd", "400"),
        ("/?page=-1", "400"),
        ("/session/%ff", "404"),
        ("/project/none", "404"),
        ("/nowhere", "404"),
    ] {
        let response = served.get(path);
        assert_eq!(status(&response), code, "{path}");
        assert_has(&response, &["site.css", "Back to all sessions"]);
    }
}

#[test]
fn a_project_has_its_notes_and_its_files_and_notes_can_be_searched() {
    let session = id(1);
    let edit = json!({"file_path": "/work/shop/src/cart.py", "old_string": "old", "new_string": "new"});
    let transcript = claude_exchange(
        &session,
        0,
        "Make carts survive a restart.",
        "Saved. Want me to add a nightly export to CSV?",
    ) + &claude_exchange(&session, 1, "No thanks.", "Fine.")
        + &call(&session, 2, "Edit", edit, "Edited", json!({}));
    let home = holding(&transcript);
    home.ok(&["note", "add", "rejected", "A nightly export.", "--at", &session]);
    home.ok(&["note", "add", "open", "Expiry.", "--at", &session]);
    let served = Served::new(&home);
    assert_has(&served.get("/projects"), &["href=\"/project/shop\""]);
    let page = served.get("/project/shop?file=src%2Fcart.py");
    assert_has(
        &page,
        &["nightly export", "<code>src/cart.py</code> 1 session", &format!("{session}@1?line=5#L5")],
    );
    assert!(page.find(">Still open").unwrap() < page.find(">Rejected").unwrap());
    assert_has(&served.get("/search?q=export&kind=rejected"), &["1 hit", "<mark>export"]);
    assert_has(&served.get("/search?q=export&kind=open"), &["Drop the filter “kind"]);
    home.ok(&["note", "drop", &home.note_id("rejected", "export")]);
    let page = served.get("/project/shop");
    assert!(page.find(">Closed notes").unwrap() < page.find("nightly export").unwrap());
    assert_has(&served.get("/?q=export&agent=claude"), &["303", "/search?q=export&agent=claude"]);
}

#[test]
fn a_secret_in_the_name_of_a_folder_or_a_tool_is_masked() {
    let (session, secret) = (id(1), format!("ghp_{}", noise(1, 36)));
    let transcript =
        claude(&session, 0..1) + &call(&session, 1, &format!("mcp {secret}"), json!({}), "", json!({}));
    let home = holding(&transcript.replace("/work/shop", &format!("/work/{secret}")));
    let served = Served::new(&home);
    let projects = served.get("/projects");
    let project = projects.split("class=\"title\" href=\"").nth(1).unwrap().split('"').next().unwrap();
    let own = format!("/session/{session}");
    for path in [
        "/",
        "/projects",
        project,
        "/search?q=question",
        &own,
        &format!("{own}?from=1"),
        &format!("/export/{session}?format=json"),
    ] {
        let response = served.get(path);
        assert!(status(&response) == "200" && !response.contains(&secret[8..]), "{path}");
    }
}

#[test]
fn a_background_session_is_searched_and_not_listed_in_the_browser_and_over_mcp() {
    let observer = claude_exchange(&id(2), 5, "You are an observer of pelicans.", "Noted.");
    let home = archived([(1, claude(&id(1), 0..1)), (2, observer.replace(CWD, "/home/dev/.memory"))]);
    assert_eq!(home.listed(&id(2))["background"], true);
    let served = Served::new(&home);
    let mut mcp = crate::mcp::Client::start(&home);
    for list in [served.get("/"), mcp.call("list", json!({}), false)] {
        assert!(list.contains(&id(1)[..8]) && list.contains("left out: 1"), "{list}");
        assert!(!list.contains(&id(2)[..8]), "{list}");
    }
    for hits in [served.get("/search?q=pelicans"), mcp.call("search", json!({"query": "pelicans"}), false)] {
        assert!(hits.contains(&id(2)[..8]), "{hits}");
    }
    assert_has(&served.get("/?state=present"), &[&id(2)[..8]]);
}
