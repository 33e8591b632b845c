//! Damaged, truncated and missing packs and loose objects.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::records::{claude_path, id, noise};
use crate::harness::{Home, contains};
use crate::stored::{
    Session, cut_in_half, delete, delete_catalog, edit, files, flip_middle, spoil, sync_one_object,
};

const HARMS: [fn(&Path); 3] = [spoil, cut_in_half, delete];

/// A session in a pack and a loose object, and a bystander in an object of its own.
fn archived() -> (Home, Session, Session, [PathBuf; 2]) {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 600_000);
    let pack = sync_one_object(&home);
    session.say(&noise(10, 2000));
    let loose = sync_one_object(&home);
    let bystander = Session::new(&home, 2, 100);
    home.ok(&["sync"]);
    bystander.prune();
    (home, session, bystander, [pack, loose])
}

fn is_named_and_mended(keeps_catalog: bool) {
    for (harm, which) in HARMS.iter().flat_map(|harm| [(harm, 0), (harm, 1)]) {
        let (home, session, bystander, objects) = archived();
        harm(&objects[which]);
        let damaged = fs::read(&objects[which]).ok();
        if !keeps_catalog {
            delete_catalog(&home);
        }
        let verified = home.run(&["verify"]).expect(3).says(&session.id);
        assert!(!verified.stdout.contains(&bystander.id));
        home.ok(&["verify", "--repair"]).says("whole again");
        assert_eq!(files(&home, "damaged").first().map(|path| fs::read(path).unwrap()), damaged);
        delete_catalog(&home);
        home.ok(&["verify"]);
        session.assert_archived(&home);
        bystander.assert_archived(&home);
    }
}

#[test]
fn damage_is_named_and_mended_from_the_source() {
    is_named_and_mended(true);
}

#[test]
fn damage_is_named_and_mended_without_the_catalog() {
    is_named_and_mended(false);
}

#[test]
fn whoever_meets_damage_mends_it_from_the_source_or_records_it() {
    let commands: [&[&str]; 4] =
        [&["cat", "01"], &["restore", "01", "--to", "out"], &["search", "--raw", "absent"], &["show", "01"]];
    for command in commands {
        println!("{command:?}");
        let (home, session, _, [pack, _]) = archived();
        spoil(&pack);
        home.run(command);
        session.prune();
        home.ok(&["verify"]);
        session.assert_archived(&home);

        let (home, session, _, [pack, _]) = archived();
        session.prune();
        spoil(&pack);
        home.run(command);
        home.run(&["status"]).expect(3).says("damaged").says(&session.id);
    }
}

#[test]
fn a_new_file_does_not_lean_on_rotten_chunks() {
    let (home, session, _, [pack, _]) = archived();
    session.prune();
    spoil(&pack);
    let fork = home.write(claude_path(&id(3)), &session.text);
    home.run(&["sync"]);
    fs::remove_file(fork).unwrap();
    assert!(home.cat(&id(3), None).as_deref() == Some(session.text.as_bytes()));
}

#[test]
fn repair_tries_what_it_set_aside_again() {
    let (home, session, _, [pack, _]) = archived();
    session.prune();
    let sound = fs::read(&pack).unwrap();
    spoil(&pack);
    home.run(&["verify", "--repair"]).expect(3);
    fs::write(&files(&home, "damaged")[0], sound).unwrap();
    home.ok(&["verify", "--repair"]).says("whole again");
    session.assert_archived(&home);
}

#[test]
fn without_a_source_what_is_readable_is_saved_and_a_backup_mends_the_rest() {
    let (home, session, _, [pack, _]) = archived();
    session.prune();
    cut_in_half(&pack);
    home.run(&["verify", "--repair"]).expect(3).says("Still damaged").says(&session.id);
    home.run(&["restore", &session.id, "--to", "out"]).expect(3).says("damaged");
    let saved = fs::read(home.path.join("out").join(claude_path(&session.id))).unwrap();
    assert!(saved.starts_with(&session.text.as_bytes()[..100_000]) && contains(&saved, &noise(10, 2000)));

    home.write(Path::new("backup").join(claude_path(&session.id)), &session.text);
    home.ok(&["import", "backup"]);
    home.ok(&["verify"]);
    session.assert_archived(&home);
}

#[test]
fn a_source_that_has_moved_still_mends() {
    let (home, session, _, [pack, _]) = archived();
    spoil(&pack);
    let project = session.path.parent().unwrap();
    fs::rename(project, project.with_file_name("-elsewhere")).unwrap();
    home.ok(&["verify", "--repair"]);
    session.assert_archived(&home);
}

#[test]
fn a_source_that_has_changed_mends_nothing_wrongly() {
    let (home, session, _, [pack, _]) = archived();
    delete(&pack);
    fs::write(&session.path, noise(77, session.text.len())).unwrap();
    home.run(&["verify", "--repair"]).expect(3);
    assert!(home.cat(&session.id, Some(1)).is_none());
}

#[test]
fn reindex_does_not_forget_known_damage() {
    let (home, session, _, [pack, _]) = archived();
    session.prune();
    spoil(&pack);
    home.run(&["verify"]).expect(3);
    home.run(&["reindex"]).expect(3).says(&session.id);
}

#[test]
fn a_copy_with_gaps_never_displaces_its_original() {
    for is_sidecar in [false, true] {
        let home = Home::new();
        let session = Session::new(&home, 1, if is_sidecar { 100 } else { 600_000 });
        let (name, whole) = match is_sidecar {
            true => (claude_path(&session.id).replace(".jsonl", "/tool-results/long.txt"), noise(5, 600_000)),
            false => (claude_path(&session.id), session.text.clone()),
        };
        let path = home.write(&name, &whole);
        let pack = sync_one_object(&home);
        fs::remove_dir_all(home.path.join(".claude")).unwrap();
        flip_middle(&pack);
        // The parity would make up for that.
        edit(&pack, |bytes| _ = bytes.pop());
        home.ok(&["status"]);

        home.run(&["restore", &session.id]).expect(3).says("is incomplete");
        home.run(&["status"]).expect(3).says("damaged");
        home.ok(&["versions", &name]).says("restored with gaps");
        home.write(Path::new("backup").join(&name), &whole);
        home.write(Path::new("backup").join(claude_path(&session.id)), &session.text);
        home.ok(&["import", "backup"]);
        delete_catalog(&home);
        home.ok(&["restore", &session.id, "--force"]);
        assert!(fs::read(path).unwrap() == whole.as_bytes(), "the gaps are still in {name}");
    }
}
