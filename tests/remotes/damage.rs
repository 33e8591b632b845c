//! Damage on the remote, and mending from it.

use std::fs;
use std::path::Path;

use crate::harness::records::*;
use crate::harness::site::*;
use crate::harness::{Home, tree};

fn truncate(path: &Path) {
    fs::write(path, &fs::read(path).unwrap()[..100]).unwrap();
}

fn delete(path: &Path) {
    fs::remove_file(path).unwrap();
}

#[test]
fn a_damaged_object_is_reported_harms_nothing_and_is_sent_again() {
    for (kind, harm) in ["packs", "journal"]
        .into_iter()
        .flat_map(|kind| [flip_a_byte, truncate, delete].map(|harm| (kind, harm)))
    {
        let site = Site::new();
        let laptop = site.machine("laptop");
        publish(&laptop, 1, &bulky(1, 50_000));
        let victim = site.paths_in(kind).remove(0);
        publish(&laptop, 2, &bulky(2, 1000));
        harm(&victim);

        let new = site.machine("new");
        new.run(&["pull"]).expect(3).says(kind);
        new.ok(&["verify"]);
        assert_eq!((text_of(&new, 1), text_of(&new, 2)), (None, Some(bulky(2, 1000))), "{victim:?}");

        laptop.ok(&["push", "--check"]).says("mended");
        new.ok(&["pull"]);
        assert_eq!(text_of(&new, 1), Some(bulky(1, 50_000)), "{victim:?}");
    }
}

#[test]
fn a_foreign_object_is_reported_and_left_alone() {
    let (site, other) = (Site::new(), Site::new());
    let laptop = site.machine("laptop");
    publish(&laptop, 1, &bulky(1, 100));
    publish(&other.machine("stranger"), 2, &bulky(2, 100));
    let own = site.paths_in("journal").remove(0);
    fs::copy(&other.paths_in("journal")[0], own.with_file_name("0000000001-00000000.log.zst.age")).unwrap();
    fs::copy(&own, own.with_file_name("0000000002-00000000.log.zst.age")).unwrap();
    let notes = site.outside.write(own.with_file_name("notes.txt"), "mine");
    site.outside.write(own.with_file_name(".DS_Store"), "");
    site.outside.write(own.with_file_name("Icon\r"), "");
    std::os::unix::fs::symlink(".", own.with_file_name("loop")).unwrap();

    let new = site.machine("new");
    let ran = new.run(&["pull"]).expect(3).says("0000000001-").says("0000000002-").says("notes.txt");
    assert!(!ran.stderr.contains("DS_Store"));
    assert_eq!((text_of(&new, 1), text_of(&new, 2)), (Some(bulky(1, 100)), None));
    laptop.ok(&["push"]);
    assert!(notes.exists());
}

#[test]
fn the_start_of_a_damaged_session_can_be_asked_for() {
    let site = Site::new();
    let (laptop, start) = (site.machine("laptop"), bulky(1, 1000));
    publish(&laptop, 1, &start);
    let first = site.paths_in("packs");
    publish(&laptop, 1, &(start.clone() + &claude(&id(1), 1..2)));
    site.paths_in("packs").iter().filter(|path| !first.contains(path)).for_each(|path| delete(path));

    let new = site.machine("new");
    new.run(&["pull"]).expect(3).says(&id(1)).says("--partial");
    new.run(&["pull", "--partial"]).expect(3);
    assert_eq!(text_of(&new, 1), Some(start));
}

/// A pruned session that is whole only on the remote.
fn damaged_here() -> (Site, Home, String) {
    let site = Site::new();
    let (laptop, whole) = (site.machine("laptop"), bulky(1, 200_000) + &claude(&id(1), 1..2));
    publish(&laptop, 1, &bulky(1, 200_000));
    publish(&laptop, 1, &whole);
    // The remote now has other chunks than the archive.
    laptop.ok(&["compact"]);
    fs::remove_dir_all(laptop.path.join(".claude")).unwrap();
    let packs = laptop.archive().join("store/packs");
    tree(&packs).keys().for_each(|name| truncate(&packs.join(name)));
    (site, laptop, whole)
}

#[test]
fn repair_mends_a_pruned_session_from_the_remote() {
    let (_site, laptop, whole) = damaged_here();
    laptop.run(&["verify"]).expect(3);
    laptop.ok(&["verify", "--repair"]).says("whole again");
    assert_eq!(text_of(&laptop, 1), Some(whole));
    laptop.ok(&["verify"]);
}

#[test]
fn whoever_meets_damage_mends_it_from_the_remote() {
    for command in [&["cat", &id(1)][..], &["restore", &id(1), "--to", "out"]] {
        let (site, laptop, whole) = damaged_here();
        laptop.ok(command);
        drop(site);
        assert_eq!(text_of(&laptop, 1), Some(whole));
        laptop.ok(&["verify"]);
    }
}

#[test]
fn damage_that_cannot_be_mended_stays_reported() {
    let site = Site::new();
    let laptop = site.machine("laptop");
    publish(&laptop, 1, &bulky(1, 50_000));
    let packs = laptop.archive().join("store/packs");
    tree(&packs)
        .keys()
        .map(|name| packs.join(name))
        .chain(site.paths_in("packs"))
        .for_each(|path| truncate(&path));
    fs::remove_dir_all(laptop.path.join(".claude")).unwrap();

    laptop.run(&["push", "--check"]).expect(3);
    laptop.run(&["push"]).expect(3);
    assert!(!laptop.run(&["status"]).expect(3).stdout.contains("up to date"));
}
