//! The browser's page of a session.

use std::fs;

use serde_json::json;

use crate::blocks::{call, holding};
use crate::harness::records::*;
use crate::harness::{Home, tree};
use crate::serve::{Served, assert_has};

/// The command behind a button.
fn copied(page: &str, label: &str) -> Option<String> {
    let (before, _) = page.split_once(&format!(">{label}</button>"))?;
    Some(before.rsplit_once("data-copy=\"")?.1.split('"').next()?.replace("&amp;", "&"))
}

#[test]
fn the_restore_button_of_a_shrunk_session_brings_back_its_turns_from_either_page() {
    let (home, session) = (Home::new(), id(1));
    let path = home.write(claude_path(&session), claude(&session, 0..3));
    home.ok(&["sync"]);
    fs::write(&path, claude_stub(&session)).unwrap();
    home.ok(&["sync"]);
    let served = Served::new(&home);
    let stub_page = served.get(&format!("/session/{session}@2"));
    assert_has(&stub_page, &["This is version 2", "0 turns"]);
    assert_eq!(copied(&stub_page, "Put this version back"), None);
    let command = copied(&stub_page, "Restore").unwrap();
    assert_eq!(Some(&command), copied(&served.get(&format!("/session/{session}")), "Restore").as_ref());
    home.ok(&command.split(' ').skip(1).collect::<Vec<_>>());
    assert_eq!(fs::read_to_string(&path).unwrap(), claude(&session, 0..3));

    fs::remove_file(path).unwrap();
    let resume = copied(&served.get(&format!("/session/{session}")), "Resume").unwrap();
    assert!(resume.starts_with(&format!("xscriptd restore {session} && cd ")), "{resume}");
}

#[test]
fn a_link_to_a_line_of_a_codex_thread_outlasts_an_edited_prompt() {
    let (home, thread) = (Home::new(), id(1));
    let head = codex_head(&thread, json!({}));
    home.write(codex_path(&thread), head.clone() + &codex_exchange(1, "About pelicans", "Yes"));
    home.ok(&["sync"]);
    let served = Served::new(&home);
    let found = served.get("/search?q=pelicans");
    let link = found.split("class=\"title\" href=\"").nth(1).unwrap().split('#').next().unwrap();

    home.write(codex_path(&format!("{thread}_{}", id(2))), head + &codex_exchange(2, "About herons", "Yes"));
    home.ok(&["sync"]);
    assert_has(&served.get(&format!("/session/{thread}?from=1")), &["typed\">About herons"]);
    assert_has(&served.get(link), &["typed\">About pelicans"]);
}

#[test]
fn a_subagent_has_its_own_title_figures_and_file_name_and_leads_back_to_its_call() {
    let (home, session) = (Home::new(), id(1));
    let started = call(&session, 3, "Agent", json!({"prompt": "Review."}), "Fine", json!({"agentId": "a1"}));
    home.write(claude_path(&session), claude(&session, 0..3) + &started);
    let part = claude_exchange(&session, 3, "Review the rounding of prices.", "No bugs.");
    home.write(claude_path(&session).replace(".jsonl", "/subagents/agent-a1.jsonl"), part);
    home.ok(&["sync"]);
    let served = Served::new(&home);
    assert_has(
        &served.get(&format!("/session/{session}")),
        &["agent-a1\">Review the rounding of prices.</a>"],
    );
    let page = served.get(&format!("/session/{session}/agent-a1"));
    assert_has(&page, &["<h1><bdi>Review the rounding", ", 0 calls", "?call=agent-a1"]);
    assert_has(&served.get(&format!("/session/{session}?call=agent-a1")), &["@1?line=7#L7"]);
    let export = served.get(&format!("/export/{session}/agent-a1?format=md"));
    assert_has(&export, &[&format!("{session}-agent-a1.md"), "# Review the rounding"]);
}

#[test]
fn prose_keeps_its_line_breaks_and_the_paths_of_its_links_and_a_note_has_its_exchange() {
    let session = id(1);
    let home = holding(&claude_exchange(&session, 0, "Mend the cart", "One\nTwo [the cart](src/cart.py:3)"));
    let served = Served::new(&home);
    assert_has(
        &served.get(&format!("/session/{session}?from=1")),
        &["One<br />", "the cart (<code>src/cart.py:3</code>)"],
    );
    assert_has(&served.get(&format!("/exchange/{session}?lines=2")), &["Mend the cart", "One<br />"]);
}

#[test]
fn a_session_from_another_machine_says_so() {
    let (desk, laptop) = (holding(&claude(&id(1), 0..1)), Home::new());
    let (remote, identity) = (desk.path.join("remote"), desk.path.join("identity"));
    let add = ["remote", "add", "disk", remote.to_str().unwrap(), "--identity", identity.to_str().unwrap()];
    laptop.configure("machine = 'laptop'");
    for (home, command) in [(&desk, "push"), (&laptop, "pull")] {
        home.ok(&add);
        home.ok(&[command]);
    }
    let served = Served::new(&laptop);
    assert_has(&served.get("/?state=elsewhere"), &[">1 session<", "from other machines"]);
    let page = served.get(&format!("/session/{}", id(1)));
    assert_has(&page, &["came from another machine", "Question 0"]);
    assert!(copied(&page, "Resume").unwrap().starts_with("xscriptd restore"));
}

#[test]
fn a_damaged_store_is_not_called_safe() {
    let home = holding(&claude(&id(1), 0..50));
    let packs = home.archive().join("store/packs");
    for (name, bytes) in tree(&packs) {
        fs::remove_file(packs.join(&name)).unwrap();
        fs::write(packs.join(name), vec![7; bytes.len()]).unwrap();
    }
    let served = Served::new(&home);
    // The first reading is what finds it.
    served.get(&format!("/session/{}?from=1", id(1)));
    assert_has(&served.get(&format!("/session/{}", id(1))), &["200 OK", "damaged in the archive"]);
    assert_has(&served.get("/"), &["verdict alarm", "verify --repair"]);
}
