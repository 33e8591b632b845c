//! What is lost is never called health.

use std::fs;

use crate::harness::{Home, set_age, wait_until};
use crate::stored::{Session, delete_catalog, files, objects};

fn lose_journal(home: &Home) {
    fs::remove_dir_all(home.archive().join("store/journal")).unwrap();
    delete_catalog(home);
}

#[test]
fn packs_without_a_journal_are_reported_kept_and_recovered() {
    let home = Home::new();
    let lost = [1, 2, 3].map(|number| Session::new(&home, number, 100_000));
    home.ok(&["sync"]);
    lost.iter().for_each(Session::prune);
    lose_journal(&home);
    let packs = files(&home, "packs");
    packs.iter().for_each(|pack| set_age(pack, 30));

    home.run(&["verify", "--repair"]).expect(3).says("verify --recover");
    let newer = Session::new(&home, 4, 100);
    home.run(&["sync"]);
    home.run(&["compact"]).expect(3);
    home.run(&["forget", &newer.id, "--yes"]).expect(1);
    delete_catalog(&home);
    home.run(&["verify"]).expect(3);
    home.run(&["status"]).expect(3).says("Not everything is safe").says("verify --recover");
    assert!(packs.iter().all(|pack| pack.exists()));

    home.ok(&["verify", "--recover", "recovered"]).says("3 transcripts");
    objects(&home).iter().for_each(|object| set_age(object, 30));
    for command in ["compact", "verify", "status"] {
        home.ok(&[command]);
    }
    lost.iter().for_each(|session| session.assert_archived(&home));
}

#[test]
fn a_vanished_archive_is_missed_until_that_is_acknowledged() {
    let home = Home::new();
    let old = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    old.prune();
    home.ok(&["sync"]);
    assert!(home.daemon(&[]).terminate().success());
    fs::remove_dir_all(home.archive()).unwrap();
    home.run(&["status"]).expect(3).says("is gone").says("1 session");

    let new = Session::new(&home, 2, 100);
    let _daemon = home.daemon(&[]);
    wait_until("capture goes on", || home.cat(&new.id, None).is_some());
    home.run(&["status"]).expect(3).says("is gone");
    home.ok(&["status", "--acknowledge"]);
    home.ok(&["status"]);
}

#[test]
fn an_archive_that_only_sync_keeps_is_missed_too() {
    let home = Home::new();
    let old = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    old.prune();
    home.ok(&["sync"]);
    fs::remove_dir_all(home.archive()).unwrap();
    home.run(&["sync"]).says("is gone").says("1 session, of which 1 existed nowhere else");
    home.run(&["status"]).expect(3).says("is gone");
    home.ok(&["status", "--acknowledge"]);

    // No daemon was ever running, so none is missed.
    Session::new(&home, 2, 100);
    assert!(!home.ok(&["list"]).stderr.contains("warning"));
}

#[test]
fn what_the_daemon_has_just_archived_is_counted_as_lost() {
    let home = Home::new();
    let _daemon = home.daemon(&[]);
    Session::new(&home, 1, 100);
    let record = home.state().join("archives.toml");
    wait_until("the session is counted", || fs::read_to_string(&record).unwrap().contains("sessions = 1"));
}

#[test]
fn an_archive_that_is_put_back_is_no_longer_missed() {
    let home = Home::new();
    Session::new(&home, 1, 100);
    assert!(home.daemon(&[]).terminate().success());
    fs::rename(home.archive(), home.path.join("moved")).unwrap();
    home.run(&["status"]).expect(3).says("is gone");
    fs::rename(home.path.join("moved"), home.archive()).unwrap();
    home.ok(&["status"]);
}

#[test]
fn sessions_have_their_titles_after_verify_has_built_the_catalog() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    delete_catalog(&home);
    home.ok(&["verify"]);
    assert_eq!(home.listed(&session.id)["title"], "Begin");
}

#[test]
fn the_daemon_goes_on_when_a_cleaner_removes_its_empty_folders() {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let _daemon = home.daemon(&[]);
    fs::remove_dir(home.archive().join("store/loose")).unwrap();
    wait_until("the scratch folder is empty", || fs::remove_dir(home.archive().join("store/tmp")).is_ok());
    session.say("More");
    wait_until("it is archived", || home.cat(&session.id, None).as_deref() == Some(session.text.as_bytes()));
}

#[test]
fn loose_objects_that_a_lost_segment_named_are_reported_kept_and_recovered() {
    let home = Home::new();
    let other = Session::new(&home, 2, 100);
    let mut lost = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let segment = files(&home, "journal").pop().unwrap();
    let start = fs::metadata(&segment).unwrap().len() as usize;
    lost.say("Said once");
    home.ok(&["sync"]);
    let end = fs::metadata(&segment).unwrap().len() as usize;
    lost.prune();
    home.ok(&["sync"]);
    Session::new(&home, 3, 100);
    home.ok(&["sync"]);
    crate::stored::edit(&segment, |bytes| bytes[start..end - 1].fill(b'x'));
    delete_catalog(&home);

    home.run(&["verify", "--repair"]).expect(3).says("verify --recover");
    home.run(&["forget", &other.id, "--yes"]).expect(1);
    home.ok(&["verify", "--recover", "recovered"]);
    let recovered = crate::harness::tree(&home.path.join("recovered"));
    assert!(recovered.values().any(|bytes| crate::harness::contains(bytes, "Said once")));
}

#[test]
fn an_older_copy_of_the_archive_is_not_taken_for_it() {
    let home = Home::new();
    Session::new(&home, 1, 100);
    assert!(home.daemon(&[]).terminate().success());
    let older = crate::harness::tree(&home.archive().join("store"));
    let later = Session::new(&home, 2, 100);
    home.ok(&["sync"]);
    assert!(home.daemon(&[]).terminate().success());
    later.prune();

    fs::remove_dir_all(home.archive()).unwrap();
    older.iter().for_each(|(path, bytes)| _ = home.write(home.archive().join("store").join(path), bytes));
    home.run(&["status"]).expect(3).says("has lost files");
}

#[test]
fn damage_in_the_original_does_not_let_a_stub_win() {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    session.say("Second");
    let tail = crate::stored::sync_one_object(&home);
    session.say("Third");
    session.say("Fourth");
    home.ok(&["sync"]);
    let stub = crate::harness::records::claude_exchange(&session.id, 99, "Where is it?", "What?");
    home.write(crate::harness::records::claude_path(&session.id), stub);
    home.ok(&["sync"]);
    fs::remove_file(tail).unwrap();
    home.run(&["verify", "--repair"]).expect(3);
    assert_eq!(home.listed(&session.id)["title"], "Begin");
}
