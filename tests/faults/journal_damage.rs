//! Damaged lines, and truncated and missing files of the journal.

use std::fs;
use std::path::PathBuf;

use crate::harness::{Home, append, set_age};
use crate::stored::{Session, cut_in_half, delete, delete_catalog, edit, files, objects};

/// The first session is in the checkpoint and the second in the segment after it. Parity, which would make up for
/// most of the harms here, is lost.
fn archived() -> (Home, [Session; 2], [PathBuf; 2]) {
    let home = Home::new();
    let first = Session::new(&home, 1, 500);
    home.ok(&["sync"]);
    home.ok(&["compact"]);
    let second = Session::new(&home, 2, 500);
    home.ok(&["sync"]);
    files(&home, "parity").iter().for_each(|path| delete(path));
    let journal = files(&home, "journal").try_into().unwrap();
    (home, [first, second], journal)
}

fn damage_line(path: &std::path::Path, word: &str) {
    edit(path, |bytes| {
        let at = bytes.windows(word.len()).position(|window| window == word.as_bytes()).unwrap();
        bytes[at + word.len()] ^= 1;
    });
}

const HARMS: [fn(&[PathBuf; 2]); 9] = [
    |[checkpoint, _]| damage_line(checkpoint, " chunks "),
    |[checkpoint, _]| cut_in_half(checkpoint),
    |[checkpoint, _]| delete(checkpoint),
    |[_, segment]| damage_line(segment, " version "),
    |[_, segment]| damage_line(segment, " chunks "),
    |[_, segment]| damage_line(segment, " seen "),
    |[_, segment]| edit(segment, |bytes| *bytes.last_mut().unwrap() = b'x'),
    |[_, segment]| delete(segment),
    |journal| journal.iter().for_each(|path| delete(path)),
];

#[track_caller]
fn assert_nothing_is_collected(home: &Home, session: &Session) {
    let before = objects(home);
    before.iter().for_each(|object| set_age(object, 30));
    home.run(&["compact"]).expect(1).says("verify --repair");
    home.run(&["forget", &session.id, "--yes"]).expect(1);
    assert!(before.iter().all(|object| object.exists()));
}

#[test]
fn the_catalog_makes_up_for_lost_lines() {
    let cut: fn(&[PathBuf; 2]) = |[_, segment]| edit(segment, |bytes| bytes.truncate(30));
    for (number, harm) in HARMS.iter().chain([&cut]).enumerate() {
        println!("harm {number}");
        let (home, sessions, journal) = archived();
        sessions.iter().for_each(Session::prune);
        harm(&journal);
        home.run(&["verify"]).expect(3);
        assert_nothing_is_collected(&home, &sessions[0]);
        home.ok(&["verify", "--repair"]);
        home.ok(&["compact"]);
        delete_catalog(&home);
        home.ok(&["verify"]);
        sessions.iter().for_each(|session| session.assert_archived(&home));
    }
}

#[test]
fn without_the_catalog_the_sources_do() {
    for (number, harm) in HARMS.iter().enumerate() {
        println!("harm {number}");
        let (home, sessions, journal) = archived();
        harm(&journal);
        delete_catalog(&home);
        home.run(&["verify"]).expect(3);
        assert_nothing_is_collected(&home, &sessions[0]);
        home.ok(&["verify", "--repair"]);
        home.ok(&["verify"]);
        sessions.iter().for_each(|session| session.assert_archived(&home));
    }
}

#[test]
fn with_neither_a_line_costs_only_its_session_and_the_bytes_are_set_aside() {
    let (home, [first, second], [_, segment]) = archived();
    first.prune();
    second.prune();
    damage_line(&segment, " chunks ");
    delete_catalog(&home);
    home.run(&["verify", "--repair"]).expect(3).says(&second.id);
    objects(&home).iter().for_each(|object| set_age(object, 30));
    home.run(&["compact"]).expect(3);
    first.assert_archived(&home);
    assert!(home.archive_holds(&second.text));
}

#[test]
fn reindex_saves_what_only_the_old_catalog_knew() {
    let (home, [_, second], [_, segment]) = archived();
    second.prune();
    damage_line(&segment, " chunks ");
    home.run(&["reindex"]).expect(3).says("journal was damaged");
    home.ok(&["verify"]);
    second.assert_archived(&home);
}

#[test]
fn a_torn_last_line_is_no_damage() {
    let (home, [_, mut second], [_, segment]) = archived();
    append(&segment, "0badc0de chunks 12");
    home.ok(&["verify"]);
    second.say("More");
    home.ok(&["sync"]);
    home.ok(&["reindex"]);
    second.assert_archived(&home);
}

#[test]
fn a_catalog_does_not_speak_for_a_store_that_was_rolled_back() {
    let home = Home::new();
    let first = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let store = home.archive().join("store");
    let backup = crate::harness::tree(&store);
    let second = Session::new(&home, 2, 100);
    home.ok(&["sync"]);
    second.prune();
    fs::remove_dir_all(&store).unwrap();
    for (path, bytes) in backup {
        home.write(store.join(path), bytes);
    }
    home.run(&["sync"]).expect(3);
    home.ok(&["verify", "--repair"]);
    first.assert_archived(&home);
    assert!(home.listed(&second.id).is_null());
}
