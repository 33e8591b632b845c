//! The daemon, commands and readers all at once.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::harness::records::noise;
use crate::harness::{Home, wait_until};
use crate::stored::{Session, delete_catalog};

/// Ends the other threads, even if the one that holds it fails.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

#[test]
fn a_reader_never_finds_the_index_missing_while_it_is_replaced() {
    let home = Home::new();
    Session::new(&home, 1, 5000);
    let doomed: Vec<_> = (2..8).map(|number| Session::new(&home, number, 500)).collect();
    home.ok(&["sync"]);
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _finish = Finish(&done);
        scope.spawn(|| {
            while !done.load(Ordering::SeqCst) {
                xscript_query::Archive::open(home.archive()).unwrap();
            }
        });
        for session in &doomed {
            home.ok(&["forget", &session.id, "--yes"]);
        }
    });
}

#[test]
fn writers_and_readers_do_not_disturb_each_other() {
    let home = Home::new();
    let mut live = Session::new(&home, 1, 50_000);
    let mut doomed: Vec<_> = (2..6).map(|number| Session::new(&home, number, 5000)).collect();
    home.ok(&["sync"]);
    let daemon = home.daemon(&["--upkeep-seconds", "1"]);
    let (done, id, path) = (AtomicBool::new(false), live.id.clone(), live.path.clone());
    std::thread::scope(|scope| {
        let _finish = Finish(&done);
        for command in ["sync", "compact", "verify", "list"] {
            let (home, done) = (&home, &done);
            scope.spawn(move || {
                while !done.load(Ordering::SeqCst) {
                    home.ok(&[command]);
                }
            });
        }
        scope.spawn(|| {
            while !done.load(Ordering::SeqCst) {
                let read = home.ok(&["cat", &id]).stdout;
                assert!(read.len() > 50_000 && std::fs::read_to_string(&path).unwrap().starts_with(&read));
            }
        });
        for (round, session) in doomed.iter_mut().enumerate() {
            for turn in 0..3 {
                live.say(&noise(100 + round as u64 * 3 + turn, 3000));
                session.say(&noise(99, 40));
                home.ok(&["sync"]);
            }
            home.ok(&["forget", &session.id, "--yes"]);
        }
    });
    live.say("The end");
    wait_until("the daemon has caught up", || home.cat(&id, None).as_deref() == Some(live.text.as_bytes()));
    assert!(daemon.terminate().success());
    assert!(!home.archive_holds(&noise(99, 40)));
    delete_catalog(&home);
    home.ok(&["verify"]);
    assert!(home.versions(&id) == [live.text.as_bytes()]);
    assert_eq!(home.json(&["status"])["sessions"], 1);
}
