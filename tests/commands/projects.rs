//! Which folders are one project, and projects that have moved.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::blocks::column;
use crate::harness::Home;
use crate::harness::records::*;
use crate::repository::Repository;
use crate::scenes::listed_ids;
use crate::script::Script;

fn working_in(number: u32, folder: impl AsRef<Path>) -> Script {
    Script::new(number)
        .within(folder)
        .human("Tune the cache")
        .with(json!({"gitBranch": "main"}))
        .reply("Tuned.")
}

fn thread(home: &Home, number: u32, folder: &str, url: &str) {
    let head = codex_head(&id(number), json!({"cwd": folder, "git": {"repository_url": url}}));
    home.write(codex_path(&id(number)), head + &codex_exchange(1, "Tune the cache", "Tuned."));
}

#[test]
fn worktrees_subfolders_clones_and_spellings_are_one_project() {
    let home = Home::new();
    let folders = [
        "/home/dev/shop",
        "/home/dev/shop/.claude/worktrees/1",
        "/home/dev/shop/web",
        "/home/dev/shop.worktrees/2",
        "/home/dev/.codex/worktrees/a1b2/shop",
        r"C:\Users\dev\till",
        r"\\?\c:\Users\dev\till",
        "/home/dev/work/api",
        "/home/dev/play/api",
        "/home/dev",
    ];
    (1..).zip(folders).for_each(|(number, folder)| _ = working_in(number, folder).save(&home));
    thread(&home, 11, "/home/dev/shop", "https://dev:hunter2@example.com/acme/shop.git");
    thread(&home, 12, "/Users/dev/store", "git@example.com:acme/shop");
    home.ok(&["sync"]);
    let names: Vec<String> =
        (1..=12).map(|number| home.listed(&id(number))["project"].as_str().unwrap().into()).collect();
    assert_eq!(names.join(" "), "shop shop shop shop shop till till work/api play/api dev shop shop");
    assert_eq!(home.json(&["stats", "--by", "project"])["rows"].as_array().unwrap().len(), 5);
    for project in ["shop", "/home/dev/shop", "/Users/dev/store"] {
        assert_eq!(listed_ids(&home, &["--project", project]).len(), 7, "{project}");
    }
    assert_eq!(listed_ids(&home, &["--project", r"c:\users\dev\till"]).len(), 2);
    assert!(!crate::harness::contains(&fs::read(home.archive().join("index.sqlite")).unwrap(), "hunter2"));
}

#[test]
fn git_ties_a_worktree_and_another_machines_clone_to_this_one() {
    let home = Home::new();
    let shop = Repository::new(&home, "shop");
    shop.commit(0, "Begin", &[("web/a", "")]);
    shop.git(0, &["worktree", "add", "../feature"]);
    shop.git(0, &["remote", "add", "origin", "git@example.com:acme/shop.git"]);
    working_in(1, home.path.join("feature")).save(&home);
    thread(&home, 2, "/Users/dev/store", "https://example.com/acme/shop");
    thread(&home, 3, "/Users/dev/shop", "https://example.com/rival/shop");
    home.ok(&["sync"]);
    let mut found = column(&shop.json(&["list", "--project", "./web"]), "id");
    found.sort();
    assert_eq!(found, [id(1), id(2)]);
    assert_eq!(column(&shop.json(&["list"]), "project"), ["acme/shop", "acme/shop", "rival/shop"]);
}

#[test]
fn a_renamed_project_is_found_and_resumed_under_its_new_name() {
    let home = Home::new();
    let new = home.path.join("store");
    fs::create_dir(&new).unwrap();
    working_in(2, CWD).save(&home);
    let old_path = working_in(1, CWD).save(&home);
    home.ok(&["sync"]);
    fs::remove_file(old_path).unwrap();
    let path = working_in(1, CWD).within(&new).human("Go on").reply("Done.").save(&home);
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &["--project", "./store"]), [id(2), id(1)]);
    fs::remove_file(path).unwrap();
    home.ok(&["restore", &id(1)]).says(&format!("cd {}", new.display()));
}

#[test]
fn a_new_laptop_takes_one_step_and_the_move_is_remembered() {
    let home = Home::new();
    let shop = home.path.join("code/shop");
    fs::create_dir_all(&shop).unwrap();
    let old = "/Users/me/code/shop";
    working_in(1, old).save(&home);
    home.write(pi_path(&id(2)), pi(&id(2), "Add coupons", "Done").replace(CWD, old));
    working_in(3, "/elsewhere/till").save(&home);
    home.ok(&["sync"]);
    let prune = || [".claude", ".pi"].map(|root| fs::remove_dir_all(home.path.join(root)));
    _ = prune();

    let flag = format!("/Users/me={}", home.path.display());
    home.ok(&["restore", "--all"]).says("not on this machine").says(old).says(&flag);
    home.run(&["restore", "--map", "/Users/me=/no/such"]).expect(1).says("no such folder");
    home.ok(&["restore", "--map", "/Users/me=~"]).says("Restored 2 sessions");
    let dashed = shop.to_str().unwrap().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    let restored = home.path.join(format!(".claude/projects/{dashed}/{}.jsonl", id(1)));
    assert!(
        restored.exists()
            && !home.path.join(format!(".claude/projects/-Users-me-code-shop/{}.jsonl", id(1))).exists()
    );
    let pis = format!(".pi/agent/sessions/--{}--", shop.to_str().unwrap()[1..].replace('/', "-"));
    assert_eq!(fs::read_dir(home.path.join(pis)).unwrap().count(), 1);

    _ = prune();
    home.ok(&["reindex"]);
    assert_eq!(listed_ids(&home, &["--project", "./code/shop"]).len(), 2);
    home.ok(&["restore", &id(1)]).says(&format!("cd {}", shop.display()));
    assert!(restored.exists());
    let handoff = home.command(&["handoff"]).current_dir(&shop).output().unwrap();
    crate::harness::Ran::from(handoff).expect(0).says("has moved to");

    fs::create_dir(home.path.join("till")).unwrap();
    home.ok(&["restore", &id(3), "--cwd", "till"]);
    assert_eq!(listed_ids(&home, &["--project", "./till"]), [id(3)]);
}
