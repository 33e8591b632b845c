//! `config.toml`, and the variables that move things.

use crate::harness::records::*;
use crate::harness::{Home, Ran};
use crate::scenes::*;

#[test]
fn a_file_from_a_windows_editor_adds_a_root() {
    let home = Home::new();
    home.write(claude_path(&id(1)).replace(".claude", "second"), claude(&id(1), 0..1));
    home.configure("\u{feff}# Mine\r\n[roots]\r\nclaude = [\"~/second\"]\r\n");
    home.ok(&["sync"]);
    home.ok(&["restore", &id(1)]).says("CLAUDE_CONFIG_DIR=").says("~/second/projects");
}

#[test]
fn a_mistake_stops_the_command_and_is_named() {
    let home = Home::new();
    for (config, hint) in [
        ("exlude = []", "exclude"),
        ("exclude = [\"work\"]", "must start with"),
        ("exclude = [\"~/work/*\"]", "cannot have *"),
        ("exclude = \"/work\"", "line 1"),
        (&format!("machine = {:?}", "m".repeat(70_000)), "shorten"),
        ("[roots]\ncursor = []", "claude"),
    ] {
        home.configure(config);
        home.run(&["push"]).expect(1).says("config.toml").says(hint);
    }
    home.run(&["sync", "--config", "mistyped.toml"]).expect(1).says("mistyped.toml");
    assert!(!home.archive().exists());
}

#[test]
fn sync_names_a_mistake_and_archives_all_that_was_not_excluded() {
    let home = Home::new();
    let work_in = |number: u32, folder: &str| {
        home.write(claude_path(&id(number)), claude(&id(number), 0..1).replace(CWD, folder));
    };
    home.configure("exclude = ['/work/private']");
    home.ok(&["sync"]);
    work_in(1, "/work/shop");
    work_in(2, "/work/private");
    work_in(3, "/work/secret");
    home.configure("exlude = ['/work/secret']");
    home.run(&["sync"]).expect(1).says("config.toml").says("exlude").says("Archived 1 file");
    home.configure("");
    assert_eq!(listed_ids(&home, &[]), [id(1)]);
}

#[test]
fn variables_move_the_roots_and_the_archive() {
    let home = Home::new();
    home.write(codex_path(&id(1)).replace(".codex", "moved"), rollout(&id(1), "Hello"));
    let mut sync = home.command(&["sync"]);
    sync.envs([("CODEX_HOME", "moved"), ("XSCRIPTD_ARCHIVE", "vault"), ("CLAUDE_CONFIG_DIR", "")]);
    Ran::from(sync.output().unwrap()).expect(0);
    assert_eq!(listed_ids(&home, &["--archive", "vault"]), [id(1)]);
}

#[test]
fn the_archive_cannot_lie_in_what_it_archives() {
    let home = Home::new();
    home.write(".claude/plans/a.md", "plan");
    std::os::unix::fs::symlink(".claude/plans", home.path.join("link")).unwrap();
    for archive in [".claude/projects/vault", "link/vault"] {
        home.run(&["sync", "--archive", archive]).expect(1).says("choose another folder");
    }
    home.ok(&["sync", "--archive", ".claude/vault"]);
}
