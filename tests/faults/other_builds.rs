//! An archive that a later release has used too.

use crate::harness::Home;
use crate::stored::{Session, delete_catalog, execute, journal};

fn count(home: &Home, sql: &str) -> i64 {
    let catalog = rusqlite::Connection::open(home.archive().join("catalog.sqlite")).unwrap();
    catalog.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_newer_index_is_read_and_left_as_it_is() {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    execute(&home, "UPDATE meta SET value = 999 WHERE key = 'parser_version'");
    session.say("More");
    for command in ["list", "sync", "verify", "compact"] {
        home.ok(&[command]);
    }
    home.run(&["reindex"]).expect(1).says("upgrade");
    home.ok(&["search", "Begin"]).says(&session.id[..8]);
    session.assert_archived(&home);
    assert_eq!(count(&home, "SELECT value FROM meta WHERE key = 'parser_version'"), 999);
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
    assert_eq!(count(&home, "PRAGMA user_version"), 999);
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
    execute(
        &home,
        "UPDATE files SET role = ''; DELETE FROM sessions; DELETE FROM meta WHERE key = 'has_roles/claude'",
    );
    assert_eq!(home.listed(&session.id)["title"], "Begin");
}
