//! Flipped bits and lost blocks cost nothing, with no source, catalog or remote to turn to.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::records::claude_path;
use crate::harness::{Home, tree};
use crate::stored::{Session, delete_catalog, edit, execute, files, flip_middle, sync_one_object};

const BLOCK: usize = 4096;

/// Pruned sessions in two packs, a checkpoint with a tombstone, and a sealed segment.
fn archived() -> (Home, Vec<Session>, Session) {
    let home = Home::new();
    let mut kept: Vec<Session> = (1..40).map(|number| Session::new(&home, number, 10_000)).collect();
    let forgotten = Session::new(&home, 50, 100);
    home.ok(&["sync"]);
    home.ok(&["forget", &forgotten.id, "--yes"]);
    kept.push(Session::new(&home, 60, 1_100_000));
    home.ok(&["sync"]);
    let store = xscript_store::Store::open(&home.archive()).unwrap();
    let lock = store.lock_commits().unwrap();
    let end = store.journal().recover(&lock, None, &mut |_| Ok::<_, xscript_store::Error>(())).unwrap();
    store.journal().seal(&lock, end).unwrap();
    fs::remove_dir_all(home.path.join(".claude")).unwrap();
    (home, kept, forgotten)
}

fn protected_files(home: &Home) -> Vec<PathBuf> {
    let mut journal = files(home, "journal");
    // The last segment still grows.
    journal.pop();
    [files(home, "packs"), journal, files(home, "parity")].concat()
}

fn flip_bit(path: &Path, random: &mut fastrand::Rng) {
    edit(path, |bytes| {
        let at = random.usize(..bytes.len());
        bytes[at] ^= 1 << random.u8(..8);
    });
}

fn lose_block(path: &Path, random: &mut fastrand::Rng) {
    edit(path, |bytes| {
        let block = random.usize(..bytes.len().div_ceil(BLOCK));
        bytes.chunks_mut(BLOCK).nth(block).unwrap().fill(0xEE);
    });
}

#[test]
fn reads_heal_and_repair_writes_the_same_file_again() {
    let (home, kept, forgotten) = archived();
    let victims = protected_files(&home);
    assert_eq!(victims.len(), 6, "two packs, and two files of the journal with their parity");
    let mut random = fastrand::Rng::with_seed(1);
    for victim in &victims {
        for harm in [flip_bit, lose_block] {
            println!("{victim:?}");
            let sound = fs::read(victim).unwrap();
            harm(victim, &mut random);
            delete_catalog(&home);
            _ = fs::remove_dir_all(home.path.join("out"));
            home.ok(&["restore", "--all", "--to", "out"]);
            let restored = tree(&home.path.join("out"));
            assert_eq!(restored.len(), kept.len());
            for session in &kept {
                assert!(restored[Path::new(&claude_path(&session.id))] == session.text.as_bytes());
            }
            home.ok(&["verify", "--repair"]);
            assert!(fs::read(victim).unwrap() == sound);
        }
    }
    home.write(&forgotten.path, &forgotten.text);
    home.ok(&["sync"]);
    assert!(home.listed(&forgotten.id).is_null());
}

#[test]
fn verify_tells_of_damage_that_has_cost_nothing_yet() {
    let (home, ..) = archived();
    for victim in protected_files(&home) {
        flip_middle(&victim);
        let name = victim.file_name().unwrap().to_str().unwrap();
        let verified = home.run(&["verify"]).expect(3).says(name);
        assert!(!verified.stdout.contains("cannot be read whole"));
        home.ok(&["verify", "--repair"]).says("whole again");
        home.ok(&["verify"]);
    }
}

#[test]
fn a_rotten_tombstone_still_forgets() {
    let (home, _, forgotten) = archived();
    edit(&files(&home, "journal")[0], |bytes| {
        let at = bytes.windows(8).position(|window| window == &forgotten.id.as_bytes()[..8]).unwrap();
        bytes[at] ^= 1;
    });
    delete_catalog(&home);
    home.write(&forgotten.path, &forgotten.text);
    home.ok(&["sync"]);
    assert!(home.listed(&forgotten.id).is_null());
}

#[test]
fn a_rotten_catalog_never_gives_a_wrong_restore() {
    let harms = ["UPDATE versions SET size = size - 64", "UPDATE versions SET size = size + 64"];
    for (harm, verifies) in harms.into_iter().flat_map(|harm| [(harm, false), (harm, true)]) {
        let home = Home::new();
        let session = Session::new(&home, 1, 1000);
        sync_one_object(&home);
        session.prune();
        execute(&home, harm);
        if verifies {
            home.ok(&["verify"]);
            assert_eq!(home.json(&["versions", &session.id])[0]["bytes"], session.text.len());
        }
        home.ok(&["restore", &session.id]);
        assert_eq!(fs::read_to_string(&session.path).unwrap(), session.text, "{harm}");
    }
}

#[test]
fn a_catalog_is_built_again_only_if_it_differs_from_the_journal() {
    let (home, mut kept, _) = archived();
    let mut session = kept.remove(0);
    home.write(&session.path, &session.text);
    for command in ["sync", "sync", "compact", "sync", "reindex"] {
        session.say("More");
        home.ok(&[command]);
        assert!(!home.ok(&["verify"]).stdout.contains("catalog"), "after {command}");
    }
    execute(&home, "UPDATE versions SET mtime = 5");
    home.ok(&["verify"]).says("catalog differed");
}
