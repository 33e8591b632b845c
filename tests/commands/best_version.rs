//! The best version is the one with the most of the conversation.

use std::fs;

use crate::harness::Home;
use crate::harness::records::*;

#[test]
fn typing_into_a_damaged_file_does_not_make_it_the_best() {
    let (session, whole) = (id(1), claude(&id(1), 0..4));
    let blanked: String = (0..4).map(|minute| claude_exchange(&session, minute, "", "")).collect();
    let repeated: String =
        (0..6).map(|minute| claude_exchange(&session, minute, "Go on", "Usage limit")).collect();
    for damaged in [blanked, repeated, claude_stub(&session)] {
        let home = Home::new();
        let path = home.write(claude_path(&session), &whole);
        home.ok(&["sync"]);
        fs::write(&path, damaged + &claude_exchange(&session, 9, "Where did our work go?", "What work?"))
            .unwrap();
        home.ok(&["sync"]);
        assert_eq!(home.cat(&session, None).unwrap(), whole.as_bytes());
        assert_eq!(home.listed(&session)["title"], "Question 0");
        home.ok(&["status", "--short"]).says("1 session has shrunk");

        home.ok(&["restore", &session, "--force"]).says("The archive keeps them as version 2");
        assert_eq!(fs::read_to_string(&path).unwrap(), whole);
        assert_eq!(home.listed(&session)["state"], "present");
        home.ok(&["reindex"]);
        assert_eq!(home.listed(&session)["state"], "present");
    }
}

#[test]
fn a_copy_that_has_outgrown_the_original_is_the_best_and_no_restore_is_advised() {
    let home = Home::new();
    let path = home.write(claude_path(&id(1)), claude(&id(1), 0..2));
    home.ok(&["sync"]);
    fs::write(&path, claude(&id(1), 5..9)).unwrap();
    home.ok(&["sync"]);
    assert_eq!(home.cat(&id(1), None).unwrap(), fs::read(&path).unwrap());
    assert!(home.problem("shrunk")["fix"].as_str().unwrap().starts_with("none is needed"));
}
