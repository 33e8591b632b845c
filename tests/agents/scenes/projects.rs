//! A session is of one project, and only that one's sessions hear of it.

use std::fs;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{PUBLIC, SECRET};
use crate::client::{Client, Runs, Session, turns};
use crate::clock;
use crate::harness::repository::Repository;
use crate::harness::{Home, Ran};

scenes!(with_path: note_above_projects, repositories_within_another, numbered_copies, two_spellings, two_containers);
scenes!(with_path: several_maps, cwd_moves_one_project, begun_after_a_move, new_clone, homes_in_git);
scenes!(all: active_days, word_with_another_ending);

/// A session in a folder that is not on this machine, whose client has its home at `within`.
fn recorded(client: &dyn Client, home: &Home, within: &str, cwd: &str) -> Session {
    client.install(home);
    let root = home.path.join(within).join(client.root());
    let session = Session { id: client.new_id(), root, cwd: cwd.into(), parent: None };
    client.open(&session);
    client.say(&session, PUBLIC);
    session
}

fn note_in(home: &Home, folder: &Path) -> String {
    let note = home.command(&["connect", "claude", "--note"]).current_dir(folder).output().unwrap();
    Ran::from(note).expect(0).stdout
}

fn field(home: &Home, session: &Session, name: &str) -> Value {
    home.listed(&session.id)[name].clone()
}

#[track_caller]
fn assert_folder(home: &Home, session: &Session, folder: impl AsRef<Path>) {
    assert_eq!(field(home, session, "folder"), home.path.join(folder).to_str().unwrap());
}

/// Whether the note that starts a session in `folder` cites `session`.
fn is_told_of(home: &Home, folder: &Path, session: &Session) -> bool {
    note_in(home, folder).contains(&session.id[..8])
}

fn note_above_projects(client: &dyn Client) {
    let home = Home::new();
    let payroll = client.start(&home, &home.path.join("clients/payroll"), &[SECRET]);
    home.ok(&["sync"]);
    assert!(is_told_of(&home, &payroll.cwd, &payroll));
    for above in [home.path.clone(), home.path.join("clients")] {
        assert!(!is_told_of(&home, &above, &payroll), "{above:?}");
    }
    home.run(&["handoff"]).expect(1).says("nearest project").says(payroll.cwd.to_str().unwrap());
    // To name a folder is to ask for all below it.
    assert_eq!(home.json(&["list", "--project", "./clients"])[0]["id"], payroll.id);
}

fn repositories_within_another(client: &dyn Client) {
    let home = Home::new();
    let sessions = ["code", "code/bakery", "code/payroll"].map(|folder| {
        fs::create_dir_all(home.path.join(folder).join(".git")).unwrap();
        client.start(&home, &home.path.join(folder), &[&folder.replace('/', " ")])
    });
    home.ok(&["sync"]);
    assert_eq!(sessions.each_ref().map(|it| field(&home, it, "project")), ["code", "bakery", "payroll"]);
    for here in &sessions {
        for session in &sessions {
            assert_eq!(is_told_of(&home, &here.cwd, session), here.id == session.id, "{here:?} {session:?}");
        }
    }
}

fn numbered_copies(client: &dyn Client) {
    let home = Home::new();
    let [one, two] = ["shop/1", "shop/2"].map(|folder| {
        fs::create_dir_all(home.path.join(folder).join(".git")).unwrap();
        client.start(&home, &home.path.join(folder), &[folder])
    });
    home.ok(&["sync"]);
    assert!(is_told_of(&home, &one.cwd, &one) && is_told_of(&home, &one.cwd, &two));
}

fn two_spellings(client: &dyn Client) {
    let home = Home::new();
    let folders = [
        "/mnt/c/Users/dev/till",
        "/mnt/c/users/dev/Till",
        r"C:\Users\dev\till",
        "/home/dev/mill",
        r"\\wsl.localhost\Ubuntu\home\dev\mill",
        r"\\wsl$\Ubuntu\home\dev\mill",
        "/home/dev/Mill",
    ];
    folders.iter().for_each(|folder| _ = recorded(client, &home, "", folder));
    home.ok(&["sync"]);
    let counts = folders.map(|folder| home.json(&["list", "--project", folder]).as_array().unwrap().len());
    assert_eq!(counts, [3, 3, 3, 3, 3, 3, 1]);
    assert_eq!(home.json(&["stats", "--by", "project"])["rows"].as_array().unwrap().len(), 3);
}

fn two_containers(client: &dyn Client) {
    let home = Home::new();
    let agent = client.name().split('_').next().unwrap().trim_end_matches(['1', '2']);
    home.configure(&format!("[roots]\n{agent} = [\"~/boxes/*/{}\"]", client.root()));
    let sessions = ["bakery", "bakery", "payroll"]
        .map(|name| recorded(client, &home, &format!("boxes/{name}"), "/workspace"));
    home.ok(&["sync"]);
    let projects = sessions.map(|session| field(&home, &session, "project"));
    assert_eq!(projects, ["bakery/workspace", "bakery/workspace", "payroll/workspace"]);
}

fn several_maps(client: &dyn Client) {
    let home = Home::new();
    let [one, two, web] =
        ["one", "two", "one/web"].map(|folder| client.start(&home, &home.path.join(folder), &[PUBLIC]));
    fs::create_dir(home.path.join("site")).unwrap();
    home.ok(&["sync"]);
    [&one, &two, &web].into_iter().for_each(|session| client.delete(session));
    home.ok(&["restore", "--map", "~/one/web=~/site", "--map", "~/one=~/two", "--map", "~/two=~/one"]);
    assert_folder(&home, &one, "two");
    assert_folder(&home, &two, "one");
    assert_folder(&home, &web, "site");
}

fn cwd_moves_one_project(client: &dyn Client) {
    let home = Home::new();
    let [in_home, also_in_home, in_project, also_in_project, other] =
        ["/Users/me", "/Users/me", "/Users/me/shop", "/Users/me/shop", "/Users/me/other"]
            .map(|folder| recorded(client, &home, "", folder));
    home.ok(&["sync"]);
    for (session, folder) in [(&in_home, "notes"), (&in_project, "shop")] {
        client.delete(session);
        fs::create_dir(home.path.join(folder)).unwrap();
        home.ok(&["restore", &session.id, "--cwd", folder]);
        assert_folder(&home, session, folder);
    }
    assert_folder(&home, &also_in_home, "/Users/me");
    assert_folder(&home, &also_in_project, "shop");
    assert_folder(&home, &other, &other.cwd);
}

fn begun_after_a_move(client: &dyn Client) {
    let home = Home::new();
    let [shop, old, blog, site] = ["shop", "shop-old", "blog", "blog/site"].map(|name| home.path.join(name));
    [&old, &site].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    let earlier = [&shop, &blog].map(|folder| client.start(&home, folder, &[PUBLIC]));
    home.ok(&["sync"]);
    earlier.iter().for_each(|session| client.delete(session));
    home.ok(&["restore", "--map", "~/shop=~/shop-old", "--map", "~/blog=~/blog/site"]);
    home.exclude(&[&old]);
    clock::set(Timestamp::now());
    let later = [&shop, &site].map(|folder| client.start(&home, folder, &["taxes"]));
    home.ok(&["sync"]);
    let named = home.problem("excluded_but_archived").to_string();
    assert!(named.contains(&earlier[0].id) && !named.contains(&later[0].id), "{named}");
    later.iter().for_each(|session| client.delete(session));
    home.ok(&["restore", "--pruned"]);
    later.iter().for_each(|session| assert_eq!(client.resumed(session), turns(&["taxes"])));
    let projects: Vec<Value> = earlier.iter().chain(&later).map(|it| field(&home, it, "project")).collect();
    assert_eq!(projects, ["shop-old", "site", "shop", "site"]);
}

/// It is known by the latest commits that sessions made.
fn new_clone(client: &dyn Runs) {
    let home = Home::new();
    let clone = Repository::new(&home, "storefront");
    let hash = clone.commit(0, "Add the cart", &[("a", "")]);
    let committing = |folder: &str, hash: &str, subject: &str| {
        let session = recorded(client, &home, "", folder);
        client.run(&session, "git commit -a", &format!("[main {}] {subject}", &hash[..7]));
        session
    };
    let first = committing("/old/shop", &hash, "Add the cart");
    let second = recorded(client, &home, "", "/old/shop");
    committing("/old/by-chance", &hash, "Another subject");
    committing("/home/dev", &hash, "Add the cart");
    // It was the template of this one, and has gone its own way since.
    committing("/old/template", &hash, "Add the cart");
    committing("/old/template", "1234567", "Add wages");
    committing("/old/template", "89abcde", "Add taxes");
    home.ok(&["sync"]);
    let listed = clone.json(&["list", "--project", "."]);
    let ids: Vec<&Value> = listed.as_array().unwrap().iter().map(|row| &row["id"]).collect();
    assert_eq!(ids, [&second.id, &first.id]);
    clone.run(&["handoff"]).expect(0).says(&second.id[..8]);
    let hits = clone.json(&["search", PUBLIC, "--project", ".", "--by", "session"]);
    assert_eq!(hits.as_array().unwrap().len(), 2);
}

/// A home is no project, wherever it lies.
fn homes_in_git(client: &dyn Client) {
    let home = Home::new();
    Repository::new(&home, "");
    let own = home.path.to_str().unwrap();
    let homes = [
        "/var/home/dev",
        "/usr/home/dev",
        "/home/CORP/dev",
        "/mnt/c/Users/dev",
        "/Volumes/Disk/Users/dev",
        own,
    ];
    let folders = homes.iter().flat_map(|home| ["", "/acme", "/rival"].map(|name| format!("{home}{name}")));
    let sessions: Vec<Session> = folders.map(|folder| recorded(client, &home, "", &folder)).collect();
    home.ok(&["sync"]);
    assert_eq!(home.json(&["stats", "--by", "project"])["rows"].as_array().unwrap().len(), 18);
    let [.., acme, rival] = &sessions[..] else { unreachable!() };
    fs::create_dir(&acme.cwd).unwrap();
    assert!(is_told_of(&home, &acme.cwd, acme) && !is_told_of(&home, &acme.cwd, rival));
}

/// Those on which it has turns, and not all between its first and its last.
fn active_days(client: &dyn Client) {
    let home = Home::new();
    let noon = |day: i64| {
        "2026-02-28T12:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(24 * day)
    };
    clock::set(noon(1));
    let session = client.start(&home, &home.path.join("shop"), &["carts"]);
    for (day, topic) in [(5, "taxes"), (9, "coupons")] {
        clock::set(noon(day));
        client.say(&session, topic);
    }
    home.ok(&["sync"]);
    let is_active = |day: &u32| {
        let date = format!("2026-03-{day:02}");
        home.json(&["list", "--since", &date, "--until", &date])[0]["id"] == session.id
    };
    assert_eq!((1..=10).filter(is_active).collect::<Vec<_>>(), [1, 5, 9]);
    home.ok(&["brief", "--since", "2026-03-02", "--until", "2026-03-04"]).says("No session matches");
}

fn word_with_another_ending(client: &dyn Client) {
    let home = Home::new();
    let session = client.start(&home, &home.path.join("shop"), &["миграцию", "Kuponları", "recipes"]);
    home.ok(&["sync"]);
    for word in ["миграция", "kupon"] {
        let hit = &home.json(&["search", word])[0];
        assert_eq!([&hit["session"], &hit["state"]], [&session.id, "present"], "{word}");
        assert_ne!(hit["highlights"], serde_json::json!([]));
    }
    for other in ["\"миграция\"", "мигрень", "kup", "recieve"] {
        assert_eq!(home.json(&["search", other]), serde_json::json!([]), "{other}");
    }
    client.delete(&session);
    home.ok(&["sync"]);
    home.ok(&["search", "миграция"]).says("· pruned ·").says("Words that begin with \"миграци\"");
}
