//! `run`, with file events and without.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;

use rustix::process::Signal;

use crate::harness::records::*;
use crate::harness::{Daemon, Home, append, wait_until};
use crate::scenes::*;
use crate::unprivileged::{self, set_mode};

const MODES: [&[&str]; 2] = [&[], &["--no-events"]];

/// The modes mostly wait, so they run side by side.
fn in_both_modes(test: impl Fn(&[&str]) + Sync) {
    std::thread::scope(|scope| MODES.into_iter().for_each(|flags| drop(scope.spawn(|| test(flags)))));
}

#[track_caller]
fn arrives(home: &Home, path: &str, session: &str) {
    home.write(path, claude(session, 0..1));
    wait_until(path, || home.cat(session, None) == Some(claude(session, 0..1).into_bytes()));
}

#[test]
fn a_writer_that_holds_its_file_and_never_pauses_is_captured() {
    in_both_modes(|flags| {
        let (home, s, path) = archived();
        let _daemon = home.daemon(flags);
        let mut file = fs::File::options().append(true).open(&path).unwrap();
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| {
                for _ in 0..2 {
                    let written = path.metadata().unwrap().len() as usize;
                    wait_until("more is archived", || home.cat(&s, None).unwrap().len() > written);
                }
            });
            while !reader.is_finished() {
                file.write_all(b"{}\n").unwrap();
                file.sync_data().unwrap();
                std::thread::yield_now();
            }
        });
        wait_until("the rest is archived", || home.cat(&s, None) == fs::read(&path).ok());
        assert_eq!(home.versions(&s).len(), 1);
    });
}

#[test]
fn roots_and_folders_that_come_later_are_picked_up() {
    in_both_modes(|flags| {
        let home = Home::new();
        let (_daemon, root) = (home.daemon(flags), home.path.join(".claude"));
        arrives(&home, &claude_path(&id(1)), &id(1));
        fs::remove_dir_all(&root).unwrap();
        arrives(&home, &claude_path(&id(2)), &id(2));
        fs::remove_dir_all(&root).unwrap();
        fs::create_dir(home.path.join("disk")).unwrap();
        symlink("disk", &root).unwrap();
        arrives(&home, &claude_path(&id(3)), &id(3));
        arrives(&home, &format!(".claude/projects/-new/{}.jsonl", id(4)), &id(4));
        assert_eq!(listed_ids(&home, &["--pruned"]), [id(1), id(2)]);
    });
}

#[test]
fn sigterm_saves_what_is_pending_and_a_second_daemon_is_refused() {
    let (home, s, path) = archived();
    let mut daemon = home.daemon(&["--no-events"]);
    home.run(&["run"]).expect(1).says("already running").says(&daemon.0.id().to_string());
    daemon.signal(Signal::STOP);
    append(&path, claude(&s, 2..3));
    daemon.signal(Signal::TERM);
    daemon.signal(Signal::CONT);
    assert!(daemon.0.wait().unwrap().success());
    assert_eq!(home.cat(&s, None).unwrap(), claude(&s, 0..3).into_bytes());
    assert_eq!(home.json(&["status"])["daemon"]["running"], false);
    assert!(!text(home.path.join("daemon.log")).contains("Question"));
}

#[test]
fn the_configuration_is_read_again_and_a_bad_one_is_not_used() {
    let home = Home::new();
    let _daemon = home.daemon(&[]);
    home.configure("exclude = [");
    wait_until("the mistake is logged", || {
        text(home.path.join("daemon.log")).contains("keeping the old settings")
    });
    home.configure("roots.claude = [\"~/second\"]");
    arrives(&home, &claude_path(&id(1)).replace(".claude", "second"), &id(1));
}

#[test]
fn an_exclusion_holds_while_the_configuration_is_being_saved() {
    let (home, config) = (Home::new(), "exclude = [\"/work/secret\"]");
    let secret = claude_exchange(&id(1), 0, "private", "Yes").replace(CWD, "/work/secret");
    home.write(claude_path(&id(1)).replace("shop", "secret"), secret);
    let path = home.write("config.toml", config);
    let _daemon = home.daemon(&["--config", "config.toml"]);
    arrives(&home, &claude_path(&id(2)), &id(2));
    std::thread::scope(|scope| {
        // Each arrival takes a pass of its own, so together they span several looks at the configuration.
        let work = scope.spawn(|| (3..7).for_each(|it| arrives(&home, &claude_path(&id(it)), &id(it))));
        while !work.is_finished() {
            fs::write(&path, "").unwrap();
            fs::write(&path, config).unwrap();
        }
    });
    assert!(!home.archive_holds("private"));
}

#[test]
fn an_unreadable_root_is_not_pruned_and_is_read_once_it_can_be() {
    let (home, s, path) = archived();
    append(&path, claude(&s, 2..3));
    home.write(codex_path(&id(2)), rollout(&id(2), "Hello"));
    set_mode(home.path.join(".claude"), 0);
    let _daemon = Daemon(unprivileged::command(&home, &["run", "--log", "daemon.log"]).spawn().unwrap());
    let recorded = |id: &str| xscript_query::Archive::open(home.archive()).unwrap().session(id).ok();
    wait_until("the other root is archived", || recorded(&id(2)).is_some());
    assert_eq!(recorded(&s).unwrap().state, xscript_query::State::Present);
    set_mode(home.path.join(".claude"), 0o700);
    wait_until("the append is archived", || recorded(&s).unwrap().human_turns == 3);
}
