//! What the daemon does by itself when it has time.

use crate::harness::{Home, set_age, wait_until};
use crate::stored::{Session, flip_middle, orphan, spoil, sync_one_object};

#[test]
fn the_daemon_verifies_and_compacts() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let orphan = orphan(&home);
    set_age(&orphan, 2);
    let _daemon = home.daemon(&["--upkeep-seconds", "1"]);
    wait_until("the archive is verified", || home.json(&["status"])["verified"].is_string());
    wait_until("the orphan is gone", || !orphan.exists());
    session.assert_archived(&home);
}

#[test]
fn damage_that_the_daemon_finds_shows_in_status() {
    let home = Home::new();
    let session = Session::new(&home, 1, 600_000);
    spoil(&sync_one_object(&home));
    session.prune();
    let _daemon = home.daemon(&["--upkeep-seconds", "1"]);
    wait_until("status tells of the damage", || home.run(&["status"]).stdout.contains("verify --repair"));
}

#[test]
fn the_daemon_heals_a_pack_from_its_parity() {
    let home = Home::new();
    let session = Session::new(&home, 1, 600_000);
    let pack = sync_one_object(&home);
    let sound = std::fs::read(&pack).unwrap();
    session.prune();
    flip_middle(&pack);
    let _daemon = home.daemon(&["--upkeep-seconds", "1"]);
    wait_until("the pack is as it was", || std::fs::read(&pack).is_ok_and(|bytes| bytes == sound));
}

#[test]
fn upkeep_does_not_start_with_the_daemon() {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 100);
    let daemon = home.daemon(&[]);
    for _ in 0..2 {
        session.say("More");
        wait_until("it is archived", || {
            home.cat(&session.id, None).as_deref() == Some(session.text.as_bytes())
        });
    }
    assert!(daemon.terminate().success());
    assert!(home.json(&["status"])["verified"].is_null());
}
