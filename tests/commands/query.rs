//! The library that other programs read the archive with.

use std::io::read_to_string;

use xscript_query::authors::Asked;
use xscript_query::{Agent, Archive, Cause, Error, Filter, State};

use crate::harness::records::*;
use crate::harness::repository::code;
use crate::harness::{Home, tree, wait_until};
use crate::scenes::*;
use crate::script::Script;

#[test]
fn sessions_versions_and_bytes_are_read_without_changing_the_store() {
    let (home, s, path) = archived();
    std::fs::write(&path, claude_stub(&s)).unwrap();
    home.write(format!(".claude/tasks/{s}/1.json"), "task");
    home.ok(&["sync"]);
    let (store, archive) = (tree(&home.archive().join("store")), Archive::open(home.archive()).unwrap());
    let session = archive.session(&s[..4]).unwrap();
    assert_eq!((session.state, archive.files(&session).unwrap().len()), (State::Shrunk, 2));
    let file = archive.transcript(&session).unwrap();
    assert_eq!(file.versions().iter().map(|it| it.cause).collect::<Vec<_>>(), [Cause::First, Cause::Shrank]);
    assert_eq!(read_to_string(archive.read(file.best())).unwrap(), claude(&s, 0..2));
    assert_eq!(archive.file_at(&path).unwrap().unwrap().session, Some(s));
    assert!(archive.sessions(&Filter::default().agent(Agent::Codex)).unwrap().is_empty());
    assert!(matches!(archive.session("nothing"), Err(Error::UnknownSession { .. })));
    assert_eq!(tree(&home.archive().join("store")), store);
}

#[test]
fn an_open_handle_sees_what_the_daemon_adds() {
    let (home, ..) = archived();
    let (archive, _daemon) = (Archive::open(home.archive()).unwrap(), home.daemon(&[]));
    home.write(pi_path(&id(2)), pi(&id(2), "Hello", "Yes"));
    wait_until("the session shows", || archive.session(&id(2)).is_ok_and(|it| it.human_turns == 1));
}

#[test]
fn an_author_leads_to_the_request_before_its_work() {
    let (home, request) = (Home::new(), "Make carts survive a restart of the server.");
    let script = Script::new(1).within(&home.path).human(request).reply("Shall I?").human("yes");
    script.replace("cart.rs", "", &code("cart")).human("Now print the receipts on the till.").save(&home);
    home.write("cart.rs", code("cart"));
    home.ok(&["sync"]);
    let archive = Archive::open(home.archive()).unwrap();
    let authors = archive.authors(&Asked::parse("cart.rs", &home.path).unwrap().subjects[0], None).unwrap();
    assert_eq!(archive.request_before(&authors[0]).unwrap().unwrap().text, request);
}

#[test]
fn a_folder_without_an_archive_is_told_apart() {
    assert!(matches!(Archive::open(&Home::new().path), Err(Error::NoArchive(_))));
}
