//! `exclude` covers the worktrees and clones that only git knows of.

use std::fs;

use crate::harness::records::*;
use crate::harness::repository::Repository;
use crate::harness::{Home, wait_until};
use crate::scenes::*;

fn with_worktree<'a>(home: &'a Home, folder: &str, worktree: &str) -> Repository<'a> {
    let repository = Repository::new(home, folder);
    repository.commit(0, "Start", &[("private/a", "a")]);
    repository.git(0, &["worktree", "add", home.path.join(worktree).to_str().unwrap()]);
    repository
}

fn work_in(home: &Home, folder: &str, number: u32) {
    let cwd = home.path.join(folder).to_str().unwrap().to_owned();
    let dashed = cwd.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    home.write(
        format!(".claude/projects/{dashed}/{}.jsonl", id(number)),
        claude(&id(number), 0..1).replace(CWD, &cwd),
    );
}

#[test]
fn a_worktree_stays_out_even_once_removed_until_the_entry_goes() {
    let home = Home::new();
    let repository = with_worktree(&home, "clients/acme/app", "anywhere");
    repository.git(0, &["remote", "add", "origin", "git@example.com:acme/app.git"]);
    repository.git(0, &["remote", "add", "parent", "https://example.com/public/app"]);
    home.configure("exclude = ['~/clients']");
    work_in(&home, "anywhere", 1);
    work_in(&home, "blog", 2);
    home.ok(&["sync"]);
    let status = home.ok(&["status"]).says("~/anywhere").says("example.com/acme/app");
    assert!(!status.stdout.contains("public/app"));
    repository.git(0, &["worktree", "remove", "anywhere"]);
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &[]), [id(2)]);
    assert!(!home.archive_holds("anywhere"));

    home.configure("");
    home.ok(&["sync"]);
    assert!(home.listed(&id(1)).is_object());
}

#[test]
fn a_part_of_a_repository_does_not_exclude_the_rest() {
    let home = Home::new();
    let repository = with_worktree(&home, "shop", "scratch/guest");
    repository.git(0, &["worktree", "add", "inner"]);
    repository.git(0, &["remote", "add", "origin", "git@example.com:acme/shop.git"]);
    home.configure("exclude = ['~/shop/private', '~/shop/inner', '~/scratch']");
    work_in(&home, "shop", 1);
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &[]), [id(1)]);
    assert!(!home.ok(&["status"]).stdout.contains("acme/shop"));
}

#[test]
fn the_daemon_goes_by_what_a_command_has_learned() {
    let home = Home::new();
    with_worktree(&home, "client", "anywhere");
    home.configure("exclude = ['~/client']");
    home.ok(&["sync"]);
    fs::remove_file(home.path.join("bin/git")).unwrap();
    home.ok(&["status"]).says("may miss a project's worktrees");
    work_in(&home, "anywhere", 1);
    work_in(&home, "blog", 2);
    let daemon = home.daemon(&[]);
    wait_until("the other is archived", || home.cat(&id(2), None).is_some());
    assert!(daemon.terminate().success());
    assert_eq!(listed_ids(&home, &[]), [id(2)]);
}

#[test]
fn the_daemon_keeps_out_a_worktree_that_is_made_while_it_runs() {
    let home = Home::new();
    let repository = with_worktree(&home, "client", "anywhere");
    home.configure("exclude = ['~/client']");
    work_in(&home, "blog", 1);
    let daemon = home.daemon(&[]);
    wait_until("the first is archived", || home.cat(&id(1), None).is_some());
    repository.git(0, &["worktree", "add", home.path.join("feature").to_str().unwrap()]);
    work_in(&home, "feature", 2);
    work_in(&home, "blog", 3);
    wait_until("the last is archived", || home.cat(&id(3), None).is_some());
    assert!(daemon.terminate().success());
    assert!(home.cat(&id(2), None).is_none());
}

#[test]
fn memory_that_two_projects_would_share_is_named() {
    let home = Home::new();
    home.configure("exclude = ['~/a.b']");
    work_in(&home, "a-b", 1);
    let dashed = home.path.join("a-b").to_str().unwrap().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    let memory = home.write(format!(".claude/projects/{dashed}/memory/MEMORY.md"), "Whose?");
    fs::File::open(memory).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    home.ok(&["sync"]);
    assert!(home.problem("unclaimed").to_string().contains("MEMORY.md"));
}
