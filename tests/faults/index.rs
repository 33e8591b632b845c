//! The index follows the catalog. It can lag or be lost without harm, and costs what has changed.

use std::fs;

use crate::harness::records::{claude, claude_exchange, claude_path, claude_stub, id, noise};
use crate::harness::{Home, wait_until};
use crate::stored::{Session, cut_in_half, delete, delete_catalog, edit, open};

const HARMS: [fn(&std::path::Path); 5] = [
    delete,
    |index| fs::write(index, "").unwrap(),
    cut_in_half,
    |index| edit(index, |bytes| bytes.fill(0x55)),
    |index| edit(index, |bytes| bytes[8192..].fill(0x55)),
];

fn number(home: &Home, sql: &str) -> i64 {
    let index = rusqlite::Connection::open(home.archive().join("index.sqlite")).unwrap();
    index.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn any_command_rebuilds_a_lost_index_and_leaves_the_catalog() {
    use std::os::unix::fs::MetadataExt;
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let catalog = fs::File::open(home.archive().join("catalog.sqlite")).unwrap();
    for (number, harm) in HARMS.iter().enumerate() {
        for command in ["sync", "list", "verify", "compact", "reindex"] {
            println!("harm {number}, {command}");
            harm(&home.archive().join("index.sqlite"));
            home.ok(&[command]);
            home.ok(&["search", "Begin"]).says(&session.id[..8]);
            assert_eq!(catalog.metadata().unwrap().nlink(), 1);
        }
    }
}

#[test]
fn the_daemon_builds_a_lost_index_again() {
    for harm in HARMS {
        let home = Home::new();
        let mut session = Session::new(&home, 1, 100);
        home.ok(&["sync"]);
        let _daemon = home.daemon(&[]);
        harm(&home.archive().join("index.sqlite"));
        session.say("Pelican");
        let hits = || xscript_query::Archive::open(home.archive())?.search("pelican", &Default::default(), 1);
        wait_until("the append is found", || hits().is_ok_and(|hits| !hits.is_empty()));
    }
}

#[test]
fn capture_goes_on_while_the_index_cannot_be_used() {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let index = home.archive().join("index.sqlite");
    delete(&index);
    fs::create_dir(&index).unwrap();
    session.say("More");
    home.run(&["sync"]).expect(1).says("index.sqlite");
    session.prune();
    fs::remove_dir(&index).unwrap();
    session.assert_archived(&home);
}

#[test]
fn an_index_from_before_or_after_agrees_with_the_catalog() {
    let home = Home::new();
    let [kept, forgotten] = [1, 2].map(|number| Session::new(&home, number, 100));
    home.ok(&["sync"]);
    let index = home.archive().join("index.sqlite");
    let before = fs::read(&index).unwrap();
    Session::new(&home, 3, 100);
    kept.prune();
    home.ok(&["sync"]);
    home.ok(&["forget", &forgotten.id, "--yes"]);
    let listed = home.json(&["list"]);
    for has_new_catalog in [false, true] {
        if has_new_catalog {
            delete_catalog(&home);
            home.ok(&["sync"]);
        }
        fs::write(&index, &before).unwrap();
        // The library cannot bring the index up to date.
        let sessions =
            xscript_query::Archive::open(home.archive()).unwrap().sessions(&Default::default()).unwrap();
        let mut states: Vec<_> = sessions.iter().map(|it| (it.id.clone(), it.state.name())).collect();
        states.sort();
        assert_eq!(states, [(id(1), "pruned"), (id(3), "present")]);
        assert_eq!(home.json(&["list"]), listed);
    }
}

#[test]
fn a_rewrite_indexes_only_what_it_changed_and_is_cited_by_its_own_lines() {
    let home = Home::new();
    let (session, mut text) = (id(1), claude(&id(1), 0..3000));
    home.write(claude_path(&session), &text);
    home.ok(&["sync"]);
    let cited = || home.json(&["search", "\"Answer 2999\""])[0]["line"].as_u64().unwrap();
    let (rows, line) = (number(&home, "SELECT count(*) FROM words_docsize"), cited());
    for rewrite in 1..=5 {
        text = claude(&session, 5000 + rewrite..5001 + rewrite) + &text;
        home.write(claude_path(&session), &text);
        home.ok(&["sync"]);
    }
    assert!(number(&home, "SELECT count(*) FROM words_docsize") < rows * 3 / 2);
    assert_eq!(cited(), line + 5 * claude(&session, 0..1).lines().count() as u64);
    assert_eq!(home.json(&["stats"])["total"]["human_turns"], 3005);
}

#[test]
fn a_session_has_the_same_state_before_a_sync_as_after_it() {
    let session = id(1);
    let rewrites = [
        (claude_stub(&session), "shrunk"),
        (claude(&session, 0..3), "shrunk"),
        (claude(&session, 1..9), "shrunk"),
        (claude(&session, 0..9), "present"),
        (claude_stub(&session) + &claude(&session, 0..5), "present"),
    ];
    for (text, state) in &rewrites {
        for is_pruned_first in [false, true] {
            let home = Home::new();
            let path = home.write(claude_path(&session), claude(&session, 0..5));
            home.ok(&["sync"]);
            if is_pruned_first {
                delete(&path);
                home.ok(&["sync"]);
            }
            fs::write(&path, text).unwrap();
            assert_eq!(home.listed(&session)["state"], *state);
            home.ok(&["sync"]);
            assert_eq!(home.listed(&session)["state"], *state);
        }
    }
}

/// Writes a session of over a pack, which ends in a prompt about a lantern.
fn write_bulk(home: &Home) -> std::path::PathBuf {
    let padding =
        |seed| format!("{{\"type\":\"progress\",\"data\":{}}}\n", serde_json::json!(noise(seed, 1 << 20)));
    let text: String = (0..18).map(padding).collect();
    home.write(
        claude_path(&id(1)),
        claude(&id(1), 0..1) + &text + &claude_exchange(&id(1), 1, "A lantern", "Yes"),
    )
}

#[test]
fn a_large_sync_decodes_nothing_that_it_has_just_read() {
    let home = Home::new();
    write_bulk(&home);
    let synced = home.command(&["sync"]).env("XSCRIPTD_TELL_DECODES", "1").output().unwrap();
    assert!(synced.status.success());
    assert!(!String::from_utf8_lossy(&synced.stderr).contains("decoded a pack"));
    home.ok(&["search", "lantern"]).says("A lantern");
}

#[test]
fn a_file_that_changes_between_capture_and_indexing_is_indexed_as_it_was_archived() {
    struct Meddler(std::path::PathBuf, fn(&std::path::Path));
    impl xscript_archive::Monitor for Meddler {
        fn all_durable(&self) {
            self.1(&self.0);
        }
    }
    let reword: fn(&std::path::Path) =
        |path| fs::write(path, fs::read_to_string(path).unwrap().replace("A lantern", "A trumpet")).unwrap();
    for change in [reword, cut_in_half, delete] {
        let home = Home::new();
        let meddler = Meddler(write_bulk(&home), change);
        xscript_archive::sync(&open(&home), &meddler).unwrap();
        assert!(!fs::read_to_string(&meddler.0).unwrap_or_default().contains("A lantern"));
        assert_eq!(number(&home, "SELECT count(*) FROM words('lantern')"), 1);
        assert_eq!(number(&home, "SELECT count(*) FROM words('trumpet')"), 0);
    }
}
