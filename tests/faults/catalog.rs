//! The catalog can be lost at any time, and a store that is not understood is left alone.

use std::fs;

use crate::harness::records::claude_stub;
use crate::harness::{Home, tree, wait_until};
use crate::stored::{Session, cut_in_half, delete, delete_catalog, edit};

const HARMS: [fn(&Home); 6] = [
    |home| {
        ["catalog.sqlite-wal", "catalog.sqlite-shm"]
            .iter()
            .for_each(|name| delete(&home.archive().join(name)))
    },
    delete_catalog,
    |home| fs::write(home.archive().join("catalog.sqlite"), "").unwrap(),
    |home| cut_in_half(&home.archive().join("catalog.sqlite")),
    |home| edit(&home.archive().join("catalog.sqlite"), |bytes| bytes.fill(0x55)),
    |home| edit(&home.archive().join("catalog.sqlite"), |bytes| bytes[8192..].fill(0x55)),
];

#[test]
fn reindex_gives_the_same_answers() {
    let home = Home::new();
    let sessions = [1, 2, 3].map(|number| Session::new(&home, number, 100));
    home.ok(&["sync"]);
    sessions[0].prune();
    fs::write(&sessions[1].path, claude_stub(&sessions[1].id)).unwrap();
    home.ok(&["sync"]);
    let answers = || (home.json(&["list"]), sessions.each_ref().map(|it| home.json(&["versions", &it.id])));
    let before = answers();
    for command in ["reindex", "compact", "reindex"] {
        home.ok(&[command]);
        assert_eq!(answers(), before);
    }
}

#[test]
fn any_command_rebuilds_a_lost_catalog() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    session.prune();
    home.ok(&["sync"]);
    for (number, harm) in HARMS.iter().enumerate() {
        for command in ["sync", "list", "verify", "compact", "reindex"] {
            println!("harm {number}, {command}");
            harm(&home);
            home.ok(&[command]);
            session.assert_archived(&home);
        }
    }
}

#[test]
fn the_daemon_goes_on_when_its_catalog_is_lost() {
    for (number, harm) in HARMS.iter().enumerate() {
        println!("harm {number}");
        let home = Home::new();
        let mut session = Session::new(&home, 1, 100);
        home.ok(&["sync"]);
        let daemon = home.daemon(&[]);
        harm(&home);
        session.say("Said after the harm");
        // Looking through the binary would rebuild the catalog for it.
        let last_line = format!(" {} ", session.text.len());
        let journal = home.archive().join("store/journal");
        wait_until("the append is in the journal", || {
            tree(&journal).values().any(|bytes| crate::harness::contains(bytes, &last_line))
        });
        assert!(daemon.terminate().success());
        home.ok(&["verify"]);
        session.assert_archived(&home);
    }
}

#[test]
fn reindex_runs_beside_the_daemon_and_readers() {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let (_daemon, id) = (home.daemon(&[]), session.id.clone());
    std::thread::scope(|scope| {
        for command in [vec!["reindex"], vec!["sync"], vec!["cat", &id]] {
            let home = &home;
            scope.spawn(move || (0..10).for_each(|_| drop(home.ok(&command))));
        }
        for _ in 0..10 {
            session.say("More");
            home.ok(&["list"]);
        }
    });
    session.say("The end");
    wait_until("it is archived", || home.cat(&id, None).as_deref() == Some(session.text.as_bytes()));
    home.ok(&["verify"]);
}

#[test]
fn a_newer_store_is_refused_untouched() {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    session.say("More");
    home.write(home.archive().join("store/format"), "xscriptd store format 99\n");
    let before = tree(&home.archive());
    let commands: [&[&str]; 9] = [
        &["sync"],
        &["run"],
        &["list"],
        &["reindex"],
        &["compact"],
        &["verify", "--repair"],
        &["import", ".claude"],
        &["restore", "--all"],
        &["forget", &session.id, "--yes"],
    ];
    for command in commands {
        home.run(command).expect(1).says("upgrade xscriptd");
        assert!(tree(&home.archive()) == before, "{command:?} wrote");
    }
}
