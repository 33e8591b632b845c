//! Nothing is erased or replaced on the word of an index that is missing, stale or rotten.

use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::Stdio;

use rusqlite::Connection;
use xscript_index::Index;

use super::{PUBLIC, SECRET, archived, assert_no_secret, shown};
use crate::client::{Client, Delegates, Session, prompt, turns};
use crate::clients::disk;
use crate::harness::Home;

const TOPICS: &[&str] = &["carts", "taxes", "coupons"];
const RAISE_THE_SHORTER_VERSION: &str =
    "UPDATE parses SET distinct_turns = 66 WHERE distinct_turns = (SELECT min(distinct_turns) FROM parses)";

scenes!(delegating: forget(Mishap: deleted = Deleted, rolled_back = RolledBack,
                           deleted_on_full_disk = DeletedOnFullDisk, rolled_back_on_full_disk = RolledBackOnFullDisk));
scenes!(delegating: forget_with_parents_changed, rot_while_forget_asks, rot_while_another_session_lags);
scenes!(all: restore(Mishap: deleted = Deleted, rolled_back = RolledBack,
                     deleted_on_full_disk = DeletedOnFullDisk, rolled_back_on_full_disk = RolledBackOnFullDisk));
scenes!(in_files: restore_with_turns_changed, verify_mends_changed_turns);

#[derive(Clone, Copy)]
enum Mishap {
    Deleted,
    RolledBack,
    DeletedOnFullDisk,
    RolledBackOnFullDisk,
}

/// The index's files as they were at some time.
struct Snapshot(Vec<(PathBuf, Vec<u8>)>);

fn index_files(home: &Home) -> Vec<PathBuf> {
    disk::find(&home.archive(), |name| name.starts_with("index.sqlite"))
}

impl Snapshot {
    fn take(home: &Home) -> Snapshot {
        Snapshot(index_files(home).into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect())
    }
}

impl Mishap {
    fn befall(self, home: &Home, older: Snapshot) {
        index_files(home).iter().for_each(|path| fs::remove_file(path).unwrap());
        if let Mishap::RolledBack | Mishap::RolledBackOnFullDisk = self {
            older.0.into_iter().for_each(|(path, bytes)| _ = disk::write(path, bytes));
        }
        if let Mishap::DeletedOnFullDisk | Mishap::RolledBackOnFullDisk = self {
            home.configure("reserve_mb = 400000000");
        }
    }
}

fn index(home: &Home) -> Connection {
    Connection::open(home.archive().join("index.sqlite")).unwrap()
}

#[track_caller]
fn change(home: &Home, sql: &str) {
    assert_ne!(index(home).execute(sql, []).unwrap(), 0, "{sql}");
}

/// It erases the session with its subagent, or refuses and erases nothing.
#[track_caller]
fn assert_forgets_or_refuses(home: &Home, session: &Session, other: &Session) {
    let ran = home.run(&["forget", "--yes", &session.id]);
    if ran.code == Some(0) {
        assert_no_secret(home);
    } else {
        ran.expect(1);
        assert_eq!(home.archive_lacks(SECRET, &["parent", "child"]), [""; 0]);
    }
    home.configure("");
    assert_eq!(shown(home, &other.id), turns(&[PUBLIC]));
}

fn forget(client: &dyn Delegates, mishap: Mishap) {
    let (home, session) = archived(client, &[&format!("{SECRET}parent")]);
    let older = Snapshot::take(&home);
    client.delegate(&session, &session.cwd, &format!("{SECRET}child"));
    let other = client.start(&home, &session.cwd, &[PUBLIC]);
    home.ok(&["sync"]);
    mishap.befall(&home, older);
    assert_forgets_or_refuses(&home, &session, &other);
}

/// The index has lost the subagent, and takes another session for one.
fn forget_with_parents_changed(client: &dyn Delegates) {
    let (home, other) = archived(client, &[PUBLIC]);
    let session = client.start(&home, &other.cwd, &[&format!("{SECRET}parent")]);
    client.delegate(&session, &session.cwd, &format!("{SECRET}child"));
    home.ok(&["sync"]);
    change(&home, "UPDATE sessions SET parent = NULL");
    let (parent, child) = (&session.id, &other.id);
    change(
        &home,
        &format!("UPDATE sessions SET parent = '{parent}', relation = 'subagent' WHERE id = '{child}'"),
    );
    assert_forgets_or_refuses(&home, &session, &other);
}

fn rot_while_forget_asks(client: &dyn Delegates) {
    let (home, session) = archived(client, &[&format!("{SECRET}parent")]);
    client.delegate(&session, &session.cwd, &format!("{SECRET}child"));
    home.ok(&["sync"]);
    let mut command = home.command(&["forget", &session.id]);
    let mut forget =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut asked = Vec::new();
    while !asked.ends_with(b"[y/N] ") {
        let mut byte = [0];
        forget.stderr.as_mut().unwrap().read_exact(&mut byte).unwrap();
        asked.extend(byte);
    }
    change(&home, "UPDATE sessions SET parent = NULL");
    forget.stdin.take().unwrap().write_all(b"y\n").unwrap();
    assert!(forget.wait_with_output().unwrap().status.success());
    assert_no_secret(&home);
}

fn rot_while_another_session_lags(client: &dyn Delegates) {
    let (home, session) = archived(client, &[PUBLIC]);
    client.start(&home, &session.cwd, &[PUBLIC]);
    home.ok(&["sync"]);
    change(&home, "UPDATE meta SET value = value - 1 WHERE key = 'catalog_stamp'");
    let audit = || Index::open_read_only(&home.archive()).unwrap().audit();
    audit().unwrap();
    change(
        &home,
        &format!("UPDATE sessions SET parent = 'x', relation = 'subagent' WHERE id = '{}'", session.id),
    );
    assert!(audit().is_err());
}

/// A session that was cut and then deleted, so that what was archived last is not the best.
fn cut_and_deleted(client: &dyn Client) -> (Home, Session, Snapshot) {
    let (home, session) = archived(client, &TOPICS[..1]);
    let older = Snapshot::take(&home);
    TOPICS[1..].iter().for_each(|topic| client.say(&session, topic));
    home.ok(&["sync"]);
    client.cut(&session, &prompt(TOPICS[2]));
    home.ok(&["sync"]);
    client.delete(&session);
    (home, session, older)
}

#[track_caller]
fn assert_restores_or_refuses(client: &dyn Client, home: &Home, session: &Session) {
    let ran = home.run(&["restore", &session.id]);
    let expected = if ran.code == Some(1) { Vec::new() } else { turns(TOPICS) };
    assert_eq!(client.resumed(session), expected, "after {ran:?}");
}

fn restore(client: &dyn Client, mishap: Mishap) {
    let (home, session, older) = cut_and_deleted(client);
    mishap.befall(&home, older);
    assert_restores_or_refuses(client, &home, &session);
}

fn restore_with_turns_changed(client: &dyn Client) {
    let (home, session, _) = cut_and_deleted(client);
    change(&home, RAISE_THE_SHORTER_VERSION);
    assert_restores_or_refuses(client, &home, &session);
}

fn verify_mends_changed_turns(client: &dyn Client) {
    let (home, session, _) = cut_and_deleted(client);
    change(&home, RAISE_THE_SHORTER_VERSION);
    home.run(&["verify", "--repair"]).says("index");
    assert_eq!(shown(&home, &session.id), turns(TOPICS));
    home.ok(&["verify"]);
}
