//! One archive across machines.

use std::fs;

use crate::harness::records::*;
use crate::harness::site::*;
use crate::harness::{Home, append};

fn sorted_versions(home: &Home) -> Vec<String> {
    let mut versions: Vec<_> =
        home.versions(&id(1)).into_iter().map(|it| String::from_utf8(it).unwrap()).collect();
    versions.sort();
    versions
}

fn go_on(home: &Home, prompt: &str) -> String {
    let path = home.path.join(claude_path(&id(1)));
    append(&path, claude_exchange(&id(1), 5, prompt, "Yes"));
    home.ok(&["sync"]);
    home.ok(&["push"]);
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_new_machine_gets_every_version_and_counts_none_as_pruned() {
    let site = Site::new();
    let (laptop, whole) = (site.machine("laptop"), claude(&id(1), 0..4));
    laptop.write(pi_path(&id(2)), pi(&id(2), "About pelicans", "Yes"));
    laptop.write(".claude/projects/-work-shop/memory/MEMORY.md", "");
    publish(&laptop, 1, &whole);
    publish(&laptop, 1, &claude(&id(1), 0..2));

    let (new, before) = (site.newcomer(), site.objects());
    assert_eq!(new.versions(&id(1)), laptop.versions(&id(1)));
    assert_eq!([&new.listed(&id(1))["state"], &new.listed(&id(1))["machine"]], ["elsewhere", "laptop"]);
    assert_eq!(new.json(&["search", "pelicans", "--machine", "laptop"])[0]["machine"], "laptop");
    new.ok(&["list"]).says("laptop");
    let status = new.json(&["status"]);
    assert_eq!([&status["sessions"], &status["pruned"], &status["elsewhere"]], [2, 0, 2]);
    new.ok(&["pull"]).says("nothing new");
    new.ok(&["push"]);
    assert_eq!(site.objects(), before);

    new.ok(&["compact"]);
    new.ok(&["reindex"]);
    assert_eq!(new.listed(&id(2))["state"], "elsewhere");
    new.ok(&["restore", &id(1), "--cwd", "/srv/shop"]);
    assert_eq!(
        fs::read_to_string(new.path.join(format!(".claude/projects/-srv-shop/{}.jsonl", id(1)))).unwrap(),
        whole
    );
    assert_eq!(new.listed(&id(1))["state"], "present");
}

#[test]
fn a_session_continued_on_two_machines_keeps_both_versions() {
    let site = Site::new();
    let laptop = site.machine("laptop");
    publish(&laptop, 1, &bulky(1, 100_000));
    let desk = site.newcomer();
    desk.ok(&["restore", &id(1)]);

    let both = [go_on(&laptop, "Apples"), go_on(&desk, "Brambles, and more")];
    for home in [&laptop, &desk] {
        home.ok(&["pull"]);
        assert_eq!(sorted_versions(home), both);
        assert_eq!(home.listed(&id(1))["state"], "present");
    }
}

#[test]
fn a_copied_archive_pushes_to_a_folder_of_its_own() {
    let site = Site::new();
    let (laptop, copy) = (site.machine("laptop"), site.machine("laptop"));
    publish(&laptop, 1, &bulky(1, 100_000));
    copy_tree(&laptop.archive(), &copy, &copy.archive());
    publish(&copy, 1, &bulky(1, 100_000));
    assert_eq!(site.folders().len(), 2);
    assert_eq!(sorted_versions(&site.newcomer()).len(), 1);

    let both = [go_on(&laptop, "Apples"), go_on(&copy, "Brambles")];
    for home in [&laptop, &copy, &site.machine("third")] {
        home.ok(&["pull"]);
        home.ok(&["push"]);
        home.ok(&["pull"]).says("nothing new");
        assert_eq!(sorted_versions(home), both);
    }
}

#[test]
fn an_archive_that_was_rolled_back_overwrites_nothing() {
    let site = Site::new();
    let (laptop, snapshot) = (site.machine("laptop"), Home::new());
    publish(&laptop, 1, &bulky(1, 1000));
    copy_tree(&laptop.path, &snapshot, &snapshot.path);
    let first = go_on(&laptop, "Apples");
    copy_tree(&snapshot.path, &laptop, &laptop.path);

    let both = [first, go_on(&laptop, "Brambles")];
    assert_eq!(site.folders().len(), 1);
    assert_eq!(sorted_versions(&site.newcomer()), both);
    laptop.ok(&["pull"]);
    laptop.ok(&["push"]);
    laptop.ok(&["pull"]).says("nothing new");
    assert_eq!(sorted_versions(&laptop), both);
}

#[test]
fn what_a_deleted_folder_held_is_pushed_by_a_machine_that_pulled_it() {
    let site = Site::new();
    publish(&site.machine("retired"), 1, &bulky(1, 1000));
    let desk = site.newcomer();
    fs::remove_dir_all(&site.folders()[0]).unwrap();

    desk.ok(&["push"]).says("pushed 1 file");
    assert_eq!(site.newcomer().listed(&id(1))["machine"], "retired");
}

#[test]
fn the_service_pulls_only_where_that_was_asked_for() {
    let site = Site::new();
    let (desk, quiet) = (site.machine("desk"), site.machine("quiet"));
    let laptop = Home::new();
    let (remote, identity) = (site.remote.to_str().unwrap(), site.identity.to_str().unwrap());
    laptop.ok(&["remote", "add", "disk", remote, "--identity", identity, "--pull"]);
    let _daemons = [&laptop, &quiet].map(|home| home.daemon(&["--push-seconds", "1"]));

    for number in [1, 2] {
        publish(&desk, number, &bulky(number, 1000));
        crate::harness::wait_until("it is pulled", || text_of(&laptop, number) == Some(bulky(number, 1000)));
    }
    assert_eq!(text_of(&quiet, 1), None);
}
