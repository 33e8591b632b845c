//! Every fix that is printed works when pasted. Those that need a service manager are in `tests/system/alerts.py`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::harness::records::*;
use crate::harness::{Home, Ran, set_age, tree};

/// The archive is at an unusual path, which the fix must bring along.
const ARCHIVE: &str = "my archive";

struct Scene {
    home: Home,
    transcript: PathBuf,
}

impl Scene {
    fn new() -> Scene {
        let home = Home::new();
        let transcript = home.write(claude_path(&id(1)), claude(&id(1), 0..3));
        let scene = Scene { home, transcript };
        scene.run(&["sync"]).expect(0);
        scene
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        self.home.run(&[arguments, &["--archive", ARCHIVE]].concat())
    }

    fn stored(&self, path: &str) -> PathBuf {
        self.home.path.join(ARCHIVE).join(path)
    }

    fn fix_for(&self, kind: &str) -> Option<String> {
        let status = self.run(&["status", "--json"]).json();
        let problem = status["problems"].as_array().unwrap().iter().find(|it| it["kind"] == kind)?;
        Some(problem["fix"].as_str().unwrap().to_owned())
    }

    #[track_caller]
    fn assert_fixed_by_pasting(&self, kind: &str) {
        let fix = self.fix_for(kind).unwrap_or_else(|| panic!("no {kind}: {:?}", self.run(&["status"])));
        let bin = self.home.path.join("bin");
        fs::create_dir_all(&bin).unwrap();
        _ = symlink(self.home.command(&[""]).get_program(), bin.join("xscriptd"));
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &fix]).env_clear().env("HOME", &self.home.path).env("PATH", bin).current_dir("/");
        shell.stdin(Stdio::from(fs::File::open(self.home.write("answer", "y\n")).unwrap()));
        Ran::from(shell.output().unwrap()).expect(0);
        assert_eq!(self.fix_for(kind), None, "after {fix}");
        self.run(&["status"]).expect(0);
    }
}

#[test]
fn overdue() {
    let scene = Scene::new();
    set_age(&scene.home.write(claude_path(&id(2)), claude(&id(2), 0..1)), 1);
    scene.assert_fixed_by_pasting("overdue");
}

#[test]
fn shrunk() {
    let scene = Scene::new();
    fs::write(&scene.transcript, claude_exchange(&id(1), 9, "Where did our work go?", "What work?")).unwrap();
    scene.run(&["restore", "--pruned"]).expect(0).says("restore --shrunk --force");
    scene.assert_fixed_by_pasting("shrunk");
    assert_eq!(fs::read_to_string(&scene.transcript).unwrap(), claude(&id(1), 0..3));
}

#[test]
fn misplaced() {
    let scene = Scene::new();
    fs::rename(&scene.transcript, scene.transcript.with_extension("jsonl.bak")).unwrap();
    scene.run(&["sync"]).expect(0);
    assert!(!scene.run(&["status", "--short"]).stdout.contains("only here"));
    scene.assert_fixed_by_pasting("misplaced");
}

#[test]
fn damage() {
    let scene = Scene::new();
    fs::remove_dir_all(scene.stored("store/packs")).unwrap();
    scene.assert_fixed_by_pasting("damage");
}

#[test]
fn unaccounted() {
    let scene = Scene::new();
    fs::remove_file(&scene.transcript).unwrap();
    fs::remove_dir_all(scene.stored("store/journal")).unwrap();
    fs::remove_file(scene.stored("catalog.sqlite")).unwrap();
    scene.run(&["verify", "--repair"]).expect(3);
    scene.assert_fixed_by_pasting("unaccounted");
}

#[test]
fn archive_vanished() {
    let scene = Scene::new();
    let mut daemon =
        scene.home.command(&["run", "--archive", ARCHIVE]).stderr(Stdio::null()).spawn().unwrap();
    crate::harness::wait_until("it runs", || {
        scene.run(&["status", "--json"]).json()["daemon"]["running"] == true
    });
    daemon.kill().and_then(|()| daemon.wait()).unwrap();
    fs::remove_dir_all(scene.stored("")).unwrap();
    scene.run(&["sync"]);
    scene.assert_fixed_by_pasting("archive_vanished");
}

#[test]
fn forget_unfinished() {
    let scene = Scene::new();
    for step in 1.. {
        let mut forget = scene.home.command(&["forget", &id(1), "--yes", "--archive", ARCHIVE]);
        assert!(!forget.env("XSCRIPTD_CRASH_AT", step.to_string()).output().unwrap().status.success());
        if scene.fix_for("forget_unfinished").is_some() {
            break;
        }
    }
    scene.assert_fixed_by_pasting("forget_unfinished");
}

#[test]
fn excluded_but_archived() {
    let scene = Scene::new();
    scene.home.configure("exclude = [\"/work\"]");
    scene.assert_fixed_by_pasting("excluded_but_archived");
}

#[test]
fn remote_behind_and_failing() {
    let scene = Scene::new();
    scene.run(&["remote", "add", "disk", "remote"]).expect(0);
    scene.assert_fixed_by_pasting("remote_behind");
    fs::rename(scene.home.path.join("remote"), scene.home.path.join("unplugged")).unwrap();
    scene.run(&["push"]).expect(1);
    fs::rename(scene.home.path.join("unplugged"), scene.home.path.join("remote")).unwrap();
    scene.assert_fixed_by_pasting("remote_failing");
}

#[test]
fn the_advice_to_restore_with_cwd_can_be_followed() {
    let scene = Scene::new();
    scene.home.write(scene.transcript.with_extension("").join("tool-results/a.txt"), "output");
    scene.run(&["sync"]).expect(0);
    let projects = scene.home.path.join(".claude/projects");
    let before = tree(&projects.join("-work-shop"));
    fs::remove_dir_all(&projects).unwrap();
    scene.run(&["restore", &id(1)]).expect(0).says("--cwd DIR");
    let moved = scene.home.path.canonicalize().unwrap().join("store");
    let moved = moved.to_str().unwrap();
    scene.run(&["restore", &id(1), "--cwd", moved]).expect(1);
    fs::create_dir(moved).unwrap();
    scene.run(&["restore", &id(1), "--cwd", moved, "--dry-run"]).expect(0);
    assert_eq!(tree(&projects.join("-work-shop")), before);

    scene
        .run(&["restore", &id(1), "--cwd", moved])
        .expect(0)
        .says("moved from ~/.claude/projects/-work-shop/");
    assert_eq!(tree(&projects.join(moved.replace(|it: char| !it.is_ascii_alphanumeric(), "-"))), before);
    assert!(tree(&projects.join("-work-shop")).is_empty());
    scene.run(&["status"]).expect(0).says("there are no others");
}

#[test]
fn restoring_many_keeps_the_latest_real_session_the_newest() {
    let home = Home::new();
    let write = |number: u32, project: &str, last: u32| {
        home.write(claude_path(&id(number)).replace("shop", project), claude(&id(number), 0..last))
    };
    let (real, pruned) = (write(1, "shop", 1), write(2, "shop", 1));
    let gone = [write(3, "store", 1), write(4, "store", 3), write(5, "store", 2)];
    set_age(&real, 20);
    home.ok(&["sync"]);
    gone.iter().chain([&pruned]).for_each(|path| fs::remove_file(path).unwrap());
    home.ok(&["restore", "--pruned", "--project", "/work"]).says("claude --continue");
    let written = |path: &PathBuf| path.metadata().unwrap().modified().unwrap();
    assert!(written(&real) > written(&pruned) && written(&pruned).elapsed().unwrap().as_secs() < 3600);
    assert_eq!(gone.iter().max_by_key(|path| written(path)), Some(&gone[1]));
}

#[test]
fn restore_takes_every_filter() {
    let scene = Scene::new();
    scene.home.write(pi_path(&id(2)), pi(&id(2), "Ask", "Reply"));
    scene.run(&["sync"]).expect(0);
    scene.run(&["restore", "--agent", "pi", "--since", "2026-01-01", "--to", "out"]).expect(0);
    assert_eq!(
        tree(&scene.home.path.join("out")).into_keys().collect::<Vec<_>>(),
        [PathBuf::from(pi_path(&id(2)))]
    );
    scene.run(&["restore", "--machine", "none"]).expect(0).says("no session matches");
    scene.run(&["restore", &id(2), "--agent", "pi"]).expect(2);
}

#[test]
fn a_session_is_restored_through_a_linked_project_folder() {
    let scene = Scene::new();
    let (project, moved) = (scene.transcript.parent().unwrap(), scene.home.path.join("synced"));
    fs::rename(project, &moved).unwrap();
    symlink(&moved, project).unwrap();
    scene.run(&["sync"]).expect(0);
    fs::remove_file(&scene.transcript).unwrap();
    scene.run(&["restore", &id(1)]).expect(0);
    assert!(project.is_symlink() && moved.join(format!("{}.jsonl", id(1))).is_file());
}
