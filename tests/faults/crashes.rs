//! A crash at every write step: test builds kill themselves at the step given in `XSCRIPTD_CRASH_AT`.

use std::fs;
use std::time::Duration;

use serde_json::json;
use xscript_archive::{Compaction, Silent};

use crate::harness::records::{codex_head, codex_name, codex_path, id, noise};
use crate::harness::{Home, Ran, tree};
use crate::stored::{Session, delete_catalog, edit, files, flip_middle, open, sync_one_object, versions};

/// Crashes `command` at each of its steps in turn, from the same start, and calls `check` after each.
fn at_every_step(home: &Home, command: &[&str], check: impl Fn()) {
    let (archive, start) = (home.archive(), tree(&home.archive()));
    for step in 1.. {
        let ran =
            Ran::from(home.command(command).env("XSCRIPTD_CRASH_AT", step.to_string()).output().unwrap());
        // Shown only if the test fails.
        println!("step {step}");
        check();
        if ran.code.is_some() {
            ran.expect(0);
            return assert!(step > 5, "the crash hook is off");
        }
        fs::remove_dir_all(&archive).unwrap();
        for (path, bytes) in &start {
            home.write(archive.join(path), bytes);
        }
        for folder in ["locks", "tmp", "packs", "loose"].iter().filter(|_| !start.is_empty()) {
            fs::create_dir_all(archive.join("store").join(folder)).unwrap();
        }
    }
}

#[track_caller]
fn assert_whole(home: &Home, sessions: &[&Session]) {
    let archive = open(home);
    let verdict = xscript_archive::verify(&archive, &Silent).unwrap();
    assert!(verdict.is_sound(), "{verdict:?}");
    for session in sessions {
        assert!(versions(&archive, &session.id) == [session.text.as_bytes()], "{} differs", session.id);
    }
    assert!(files(home, "tmp").is_empty());
}

#[test]
fn during_the_first_import() {
    let home = Home::new();
    let (first, second) = (Session::new(&home, 1, 60_000), Session::new(&home, 2, 100));
    at_every_step(&home, &["sync"], || {
        xscript_archive::sync(&open(&home), &Silent).unwrap();
        assert_whole(&home, &[&first, &second]);
    });
}

#[test]
fn during_an_append() {
    let home = Home::new();
    let (mut live, pruned) = (Session::new(&home, 1, 100), Session::new(&home, 2, 100));
    home.ok(&["sync"]);
    let reported = live.text.clone();
    pruned.prune();
    live.say("More");
    at_every_step(&home, &["sync"], || {
        assert!(home.cat(&live.id, None).unwrap().starts_with(reported.as_bytes()));
        xscript_archive::sync(&open(&home), &Silent).unwrap();
        assert_whole(&home, &[&live, &pruned]);
    });
}

#[test]
fn during_compaction() {
    let home = Home::new();
    let (mut grown, other) = (Session::new(&home, 1, 100), Session::new(&home, 2, 100));
    home.ok(&["sync"]);
    // More chunks than one line names, so that a torn commit leaves the merge half done.
    for seed in 10..12 {
        grown.say(&noise(seed, 900_000));
        home.ok(&["sync"]);
    }
    grown.prune();
    at_every_step(&home, &["compact"], || {
        assert_whole(&home, &[&grown, &other]);
        xscript_archive::compact(&open(&home), Compaction::Full, &Silent).unwrap();
        assert!(files(&home, "loose").is_empty());
        delete_catalog(&home);
        assert_whole(&home, &[&grown, &other]);
    });
}

#[test]
fn during_a_restore() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.write(session.path.with_extension("").join("tool-results/a.txt"), "output");
    home.ok(&["sync"]);
    let (root, original) = (home.path.join(".claude"), tree(&home.path.join(".claude")));
    let prune = || fs::remove_dir_all(root.join("projects")).unwrap();
    prune();
    home.ok(&["sync"]);
    at_every_step(&home, &["restore", &session.id], || {
        for (path, bytes) in tree(&root) {
            assert!(original.get(&path).is_none_or(|whole| *whole == bytes), "{path:?} is partial");
        }
        home.ok(&["restore", &session.id]);
        assert_eq!(tree(&root), original);
        assert_whole(&home, &[&session]);
        prune();
    });
}

#[test]
fn during_a_repair() {
    let home = Home::new();
    let pruned = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    pruned.prune();
    let live = Session::new(&home, 2, 1000);
    flip_middle(&sync_one_object(&home));
    edit(&files(&home, "journal")[0], |bytes| bytes[20] ^= 1);
    at_every_step(&home, &["verify", "--repair"], || {
        xscript_archive::repair(&open(&home), &Silent).unwrap();
        delete_catalog(&home);
        assert_whole(&home, &[&live, &pruned]);
    });
}

#[test]
fn while_forgetting() {
    let (home, secret) = (Home::new(), noise(99, 40));
    let (kept, thread) = (Session::new(&home, 1, 100), id(2));
    let other_name = codex_name(&id(3), "Other");
    home.write(codex_path(&thread), codex_head(&thread, json!({"instructions": secret})));
    home.write(".codex/session_index.jsonl", codex_name(&thread, &secret) + &other_name);
    home.ok(&["sync"]);
    let forget = ["forget", &thread, "--yes"];
    at_every_step(&home, &forget, || {
        home.ok(&forget);
        assert!(!home.archive_holds(&secret));
        assert_whole(&home, &[&kept]);
        let lists = open(&home).catalog().shared_files("codex", "").unwrap();
        let sizes: Vec<_> = lists[0].versions.iter().map(|version| version.info.size).collect();
        assert_eq!(sizes, [other_name.len() as u64]);
    });
}

#[test]
fn kill_at_random_moments() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(1));
    let mut sessions: Vec<_> = (1..=4).map(|number| Session::new(&home, number, 100_000)).collect();
    for round in 0..40 {
        sessions[random.usize(..4)].say(&noise(100 + round, random.usize(..30_000)));
        let command = ["sync", "sync", "run", "compact", "reindex"][random.usize(..5)];
        let quiet = std::process::Stdio::null;
        let mut child = home.command(&[command]).stdout(quiet()).stderr(quiet()).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(random.u64(..80_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        if round % 8 == 7 {
            home.ok(&["sync"]);
            assert_whole(&home, &sessions.iter().collect::<Vec<_>>());
        }
    }
}

#[test]
fn while_a_note_is_corrected() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    home.ok(&["note", "add", "open", "Caching waits.", "--at", &session.id]);
    let note = home.note_id("open", "Caching");
    at_every_step(&home, &["note", "done", &note], || {
        assert_whole(&home, &[&session]);
        assert!(["holds", "done"].contains(&home.note("open", "Caching")["state"].as_str().unwrap()));
        home.ok(&["note", "drop", &note]);
        delete_catalog(&home);
        assert_eq!(home.note("open", "Caching")["state"], "dropped");
    });
}
