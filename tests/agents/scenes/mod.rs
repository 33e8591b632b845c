//! The scenes, and what they expect again and again.

mod exclude;
mod forget;
mod index;
mod interruptions;
mod losses;
mod nothing_skipped;
mod projects;
mod undo;
mod words;

use crate::client::{Client, Session};
use crate::harness::Home;

/// A word of what must stay out of an archive. It is in lower case, as the index would have it.
const SECRET: &str = "pelican";
/// A word of what must be in it.
const PUBLIC: &str = "heron";

/// A home with one archived session.
fn archived(client: &dyn Client, topics: &[&str]) -> (Home, Session) {
    let home = Home::new();
    let session = client.start(&home, &home.path.join("shop"), topics);
    home.ok(&["sync"]);
    (home, session)
}

#[track_caller]
fn assert_state(home: &Home, session: &Session, state: &str) {
    assert_eq!(home.listed(&session.id)["state"], state);
}

/// The prompts and replies that `show` gives as live.
#[track_caller]
fn shown(home: &Home, source: &str) -> Vec<String> {
    let mut turns = home.said(source, &["human", "assistant"]);
    turns.retain(|turn| !turn.ends_with("(abandoned)"));
    turns
}

/// `restore` makes the client resume with these turns, and a second one has nothing to do.
#[track_caller]
fn assert_restores(client: &dyn Client, home: &Home, session: &Session, flags: &[&str], turns: &[String]) {
    let restore = [&["restore", &session.id], flags].concat();
    let ran = home.ok(&restore);
    assert_eq!(client.resumed(session), turns, "after {ran:?}");
    assert_state(home, session, "present");
    let files = client.files(home);
    let ran = home.ok(&restore);
    assert!(client.files(home) == files, "a second restore changed something: {ran:?}");
}

#[track_caller]
fn assert_no_secret(home: &Home) {
    assert_eq!(home.archive_words(SECRET), [""; 0], "these are in the archive");
}
