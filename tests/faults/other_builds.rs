//! An archive that a later release has used too.

use crate::harness::Home;
use crate::stored::{Session, delete_catalog, execute, journal};

fn database(home: &Home, name: &str) -> rusqlite::Connection {
    rusqlite::Connection::open(home.archive().join(name)).unwrap()
}

fn number(database: rusqlite::Connection, sql: &str) -> i64 {
    database.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_newer_index_is_refused_and_capture_goes_on() {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let raise = "UPDATE meta SET value = 999 WHERE key = 'parser_version'";
    database(&home, "index.sqlite").execute_batch(raise).unwrap();
    session.say("More");
    let later = Session::new(&home, 2, 100);
    home.run(&["sync"]).expect(3).says("Archived 2 files").says("upgrade");
    for command in ["list", "verify", "reindex"] {
        home.run(&[command]).expect(1).says("upgrade");
    }
    let version = "SELECT value FROM meta WHERE key = 'parser_version'";
    assert_eq!(number(database(&home, "index.sqlite"), version), 999);
    std::fs::remove_file(home.archive().join("index.sqlite")).unwrap();
    session.assert_archived(&home);
    later.assert_archived(&home);
}

#[test]
fn a_newer_schema_is_refused_and_not_lowered() {
    let home = Home::new();
    Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    execute(&home, "PRAGMA user_version = 999");
    for command in ["list", "sync", "verify", "compact", "reindex"] {
        home.run(&[command]).expect(1).says("upgrade");
    }
    assert_eq!(number(database(&home, "catalog.sqlite"), "PRAGMA user_version"), 999);
}

#[test]
fn a_tombstone_of_an_unknown_agent_outlives_compaction() {
    let home = Home::new();
    Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    journal(&home, "forgotten-session later-agent some-session");
    home.ok(&["compact"]);
    delete_catalog(&home);
    home.ok(&["verify"]);
    assert!(home.archive_holds("forgotten-session later-agent some-session"));
}

#[test]
fn files_become_visible_once_their_agent_is_known() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    session.prune();
    // What a build that does not know the agent leaves.
    execute(&home, "UPDATE files SET role = ''; UPDATE meta SET value = 'codex' WHERE key = 'agents'");
    database(&home, "index.sqlite").execute_batch("DELETE FROM parses; DELETE FROM sessions").unwrap();
    assert_eq!(home.listed(&session.id)["title"], "Begin");
}
