//! Which folders are one project, and projects that have moved.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::blocks::column;
use crate::harness::Home;
use crate::harness::records::*;
use crate::harness::repository::Repository;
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

fn sorted_ids(repository: &Repository<'_>) -> Vec<String> {
    let mut ids = column(&repository.json(&["list", "--project", "."]), "id");
    ids.sort();
    ids
}

fn committing(number: u32, folder: &str, hash: &str, subject: &str) -> Script {
    working_in(number, folder).run("git commit -a", &format!("[main {}] {subject}", &hash[..7]), false)
}

/// Containers that are all given the person's own home.
#[test]
fn a_remote_at_a_mount_point_says_nothing_of_other_sessions_there() {
    let home = Home::new();
    let bakery = Repository::new(&home, "bakery");
    let hash = bakery.commit(0, "Add cakes", &[("a", "")]);
    bakery.git(0, &["remote", "add", "origin", "https://example.com/acme/bakery"]);
    thread(&home, 1, "/workspace", "https://example.com/acme/bakery");
    thread(&home, 2, "/workspace", "https://example.com/rival/payroll");
    working_in(3, "/workspace").save(&home);
    working_in(4, "/workspace/api").save(&home);
    committing(5, "/workspace", &hash, "Add cakes").save(&home);
    home.ok(&["sync"]);
    assert_eq!(sorted_ids(&bakery), [id(1), id(5)]);
    assert_eq!(home.json(&["stats", "--by", "project"])["rows"].as_array().unwrap().len(), 3);
}

#[test]
fn an_exclusion_spares_other_repositories_at_the_same_mount_point() {
    let home = Home::new();
    let bakery = home.path.join("bakery");
    home.exclude(&[&bakery]);
    thread(&home, 1, bakery.to_str().unwrap(), "https://example.com/acme/bakery");
    thread(&home, 2, "/workspace", "https://example.com/acme/bakery");
    thread(&home, 3, "/workspace", "https://example.com/rival/payroll");
    working_in(4, "/workspace").save(&home);
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &[]), [id(4), id(3)]);
}

#[test]
fn an_exclusion_covers_the_container_that_has_only_its_repository() {
    let home = Home::new();
    let bakery = home.path.join("bakery");
    home.configure("exclude = ['~/bakery']\n[roots]\ncodex = ['~/boxes/*/.codex']");
    thread(&home, 1, bakery.to_str().unwrap(), "https://example.com/acme/bakery");
    let remote = json!({"repository_url": "https://example.com/acme/bakery"});
    for (number, container, git) in [(2, "one", remote), (3, "one", json!({})), (4, "two", json!({}))] {
        let head = codex_head(&id(number), json!({"cwd": "/workspace", "git": git}));
        let path = format!("boxes/{container}/{}", codex_path(&id(number)));
        home.write(path, head + &codex_exchange(1, "Tune the cache", "Tuned."));
    }
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &[]), [id(4)]);

    let roots = "[roots]\ncodex = ['~/boxes/*/.codex']";
    home.configure(roots);
    home.ok(&["sync"]);
    home.configure(&format!("exclude = ['~/bakery']\n{roots}"));
    let named = home.problem("excluded_but_archived").to_string();
    assert!(named.contains(&id(3)) && !named.contains(&id(4)), "{named}");
}

#[test]
fn the_nearest_project_is_named_when_nothing_matches() {
    let home = Home::new();
    working_in(1, "/old/shop").save(&home);
    working_in(2, "/old/payroll").save(&home);
    home.ok(&["sync"]);
    let advice = "The nearest is shop: give --project /old/shop";
    for command in [&["list"][..], &["stats"], &["brief"], &["restore"], &["search", "cache"]] {
        for project in ["./shop", "shpo"] {
            home.ok(&[command, &["--project", project]].concat()).says(advice);
        }
    }
    assert!(!home.ok(&["list", "--project", "shop", "--agent", "pi"]).stderr.contains("nearest"));
}

#[test]
fn opencodes_worktrees_go_with_their_repository() {
    let home = Home::new();
    let storage = ".local/share/opencode/storage";
    let worktree = "/home/dev/.local/share/opencode/worktree/a1a1/brisk-otter";
    let sessions = [
        ("a1a1", "/home/dev/shop/api", "/home/dev/shop"),
        ("a1a1", "/home/dev/shop/web", "/home/dev/shop"),
        ("a1a1", worktree, worktree),
        // The id is the first commit, which all that began as copies of one template share.
        ("b2b2", "/home/dev/bakery", "/home/dev/bakery"),
        ("b2b2", "/home/dev/payroll", "/home/dev/payroll"),
    ];
    for (number, (project, cwd, top)) in sessions.into_iter().enumerate() {
        let (session, time) =
            (format!("ses_{number}"), json!({"created": 1000, "updated": 2000, "completed": 2000}));
        let info =
            json!({"id": session, "projectID": project, "directory": cwd, "title": "Work", "time": time});
        home.write(format!("{storage}/session/{project}/{session}.json"), info.to_string());
        let reply = json!({"id": format!("msg_{number}"), "sessionID": session, "role": "assistant", "time": time,
                           "path": {"cwd": cwd, "root": top}});
        home.write(format!("{storage}/message/{session}/msg_{number}.json"), reply.to_string());
    }
    home.ok(&["sync"]);
    let names = [0, 1, 2, 3, 4].map(|number| home.listed(&format!("ses_{number}"))["project"].clone());
    assert_eq!(names, ["shop", "shop", "shop", "bakery", "payroll"]);

    let other = Home::new();
    other.configure("exclude = ['/home/dev/shop']");
    other.ok(&["import", home.path.to_str().unwrap()]);
    let mut ids = listed_ids(&other, &["--all"]);
    ids.sort();
    assert_eq!(ids, ["ses_3", "ses_4"]);
}

#[test]
fn a_later_move_of_the_folder_above_leaves_a_moved_project() {
    let home = Home::new();
    let [new, other] = ["new", "other"].map(|name| home.path.join(name));
    [&new, &other].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
    working_in(1, "/old/code/till").save(&home);
    home.ok(&["sync"]);
    let folder_after = |map: &str| {
        home.ok(&["restore", "--map", map]);
        home.listed(&id(1))["folder"].clone()
    };
    assert_eq!(folder_after("/old/code/till=~/other"), json!(other));
    assert_eq!(folder_after("/old/code=~/new"), json!(other));
    assert_eq!(folder_after("/old/code/till=~/new"), json!(new));
}

#[test]
fn two_folders_swap_their_sessions() {
    let home = Home::new();
    for (number, name) in [(1, "one"), (2, "two")] {
        fs::create_dir(home.path.join(name)).unwrap();
        let file = fs::File::open(working_in(number, home.path.join(name)).save(&home)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    home.ok(&["sync"]);
    let ran = home.ok(&["restore", "--map", "~/one=~/two", "--map", "~/two=~/one"]);
    assert!(!ran.stderr.contains("cannot keep"), "{}", ran.stderr);
    assert_eq!(listed_ids(&home, &["--project", "./one"]), [id(2)]);
}

/// With one commit of its own.
fn hosted<'a>(home: &'a Home, folder: &str, name: &str) -> Repository<'a> {
    let repository = Repository::new(home, folder);
    repository.commit(0, name, &[("a", "")]);
    repository.git(0, &["remote", "add", "origin", &format!("https://example.com/{name}")]);
    repository
}

fn thread_on(home: &Home, number: u32, folder: impl AsRef<Path>, name: &str, commit: &str) {
    let git = json!({"repository_url": format!("https://example.com/{name}"), "commit_hash": commit});
    let head = codex_head(&id(number), json!({"cwd": folder.as_ref(), "git": git}));
    home.write(codex_path(&id(number)), head + &codex_exchange(1, "Tune the cache", "Tuned."));
}

/// Which of the first few sessions the note at a session's start cites.
fn told_in(home: &Home, folder: &str) -> Vec<u32> {
    let note = home.command(&["connect", "claude", "--note"]).current_dir(home.path.join(folder)).output();
    let note = crate::harness::Ran::from(note.unwrap()).expect(0).stdout;
    (1..=4).filter(|&number| note.contains(&id(number)[..8])).collect()
}

#[test]
fn a_copy_or_a_fork_gets_only_its_own_remotes_and_its_own_folders_sessions() {
    let home = Home::new();
    let fork = hosted(&home, "site", "florist/site");
    fork.git(0, &["remote", "add", "upstream", "https://example.com/bakery/site"]);
    let hash = fork.commit(1, "Add cakes", &[]);
    committing(1, "/old/bakery/site", &hash, "Add cakes").save(&home);
    thread_on(&home, 2, "/old/bakery/site", "bakery/site", &hash);
    thread_on(&home, 3, "/old/florist/site", "florist/site", &hash);
    thread_on(&home, 4, &fork.top, "bakery/site", &hash);
    home.ok(&["sync"]);
    assert_eq!(sorted_ids(&fork), [id(3), id(4)]);
}

#[test]
fn a_namesake_that_was_once_in_its_place_is_another_project() {
    let home = Home::new();
    let florist = hosted(&home, "backend", "florist/backend");
    thread_on(&home, 1, &florist.top, "bakery/backend", &"1".repeat(40));
    thread_on(&home, 2, &florist.top, "florist/backend", &florist.git(0, &["rev-parse", "HEAD"]));
    home.ok(&["sync"]);
    assert_eq!(told_in(&home, "backend"), [2]);
}

#[test]
fn git_tells_whose_worktree_a_folder_is() {
    let home = Home::new();
    hosted(&home, "work", "own/notes");
    hosted(&home, "florist/api", "florist/api");
    let bakery = hosted(&home, "work/api", "bakery/api");
    for (number, folder) in [(1, ".cursor/worktrees/api/abc"), (2, "work/fix")] {
        bakery.git(0, &["worktree", "add", home.path.join(folder).to_str().unwrap()]);
        working_in(number, home.path.join(folder)).save(&home);
    }
    working_in(3, home.path.join("florist/api")).save(&home);
    working_in(4, home.path.join("work")).save(&home);
    home.ok(&["sync"]);
    assert_eq!(told_in(&home, "work/api"), [1, 2]);
    assert_eq!(told_in(&home, "florist/api"), [3]);
    assert_eq!(told_in(&home, "work"), [4]);
}

#[test]
fn repositories_within_another_are_listed_apart_with_their_worktrees_and_subfolders() {
    let home = Home::new();
    hosted(&home, "work", "own/notes");
    hosted(&home, "work/payroll", "payroll/api");
    hosted(&home, "work/bakery", "bakery/api").git(0, &["worktree", "add", "../fix"]);
    let folders = ["work", "work/drafts", "work/bakery", "work/fix", "work/payroll/web"];
    (1..)
        .zip(folders)
        .for_each(|(number, folder)| _ = working_in(number, home.path.join(folder)).save(&home));
    home.ok(&["sync"]);
    let projects = [1, 2, 3, 4, 5].map(|number| home.listed(&id(number))["project"].clone());
    assert_eq!(projects, ["work", "work", "bakery", "bakery", "payroll"]);
    assert_eq!(listed_ids(&home, &["--project", "payroll"]), [id(5)]);
}

#[test]
fn numbered_folders_are_copies_only_if_git_agrees() {
    let home = Home::new();
    for (number, name) in [(1, "bakery/site"), (2, "florist/site"), (3, "florist/site")] {
        working_in(number, hosted(&home, &format!("clients/{number}"), name).top).save(&home);
    }
    working_in(4, home.path.join("clients")).save(&home);
    home.ok(&["sync"]);
    assert_eq!(told_in(&home, "clients/1"), [1]);
    assert_eq!(told_in(&home, "clients/2"), [2, 3]);
    assert_eq!(told_in(&home, "clients"), [4]);
}

#[test]
fn a_containers_user_may_have_any_name() {
    let home = Home::new();
    home.configure("[roots]\ncodex = ['~/boxes/*/.codex']");
    for number in [1, 2] {
        let head = codex_head(&id(number), json!({"cwd": "/home/coder/project", "git": {"branch": "main"}}));
        let path = format!("boxes/{number}/{}", codex_path(&id(number)));
        home.write(path, head + &codex_exchange(1, "Tune the cache", "Tuned."));
    }
    home.ok(&["sync"]);
    assert_ne!(home.listed(&id(1))["project"], home.listed(&id(2))["project"]);
}

#[test]
fn without_git_it_is_said_why_a_clones_sessions_are_missing() {
    let home = Home::new();
    let shop = hosted(&home, "shop", "acme/shop");
    thread(&home, 1, "/old/shop", "https://example.com/acme/shop");
    home.ok(&["sync"]);
    assert_eq!(sorted_ids(&shop), [id(1)]);
    fs::remove_file(home.path.join("bin/git")).unwrap();
    let list = || shop.run(&["list", "--project", "."]).expect(0);
    list().says("--project /old/shop").says("remotes here are unknown").says("git is not on PATH");
    working_in(2, &shop.top).save(&home);
    home.ok(&["sync"]);
    list().says("may be missing").says("git is not on PATH");
}

#[test]
fn moves_without_a_time_apply_one_after_another() {
    let home = Home::new();
    working_in(1, "/old/shop/web").save(&home);
    working_in(2, "/old/till").save(&home);
    home.ok(&["sync"]);
    let moves = [
        json!({"old": "/old", "new": "/new"}),
        json!({"old": "/new/shop", "new": "/newer/shop"}),
        json!({"old": "/new/till", "new": "/own/till", "session": id(2)}),
    ];
    home.write(home.archive().join("store/moves.jsonl"), lines(moves));
    assert_eq!(column(&home.json(&["list"]), "folder"), ["/own/till", "/newer/shop/web"]);
}
