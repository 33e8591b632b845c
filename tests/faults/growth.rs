//! Bulk reads cost the same however the archive came about.

use std::process::Output;

use xscript_archive::{Everything, Scope, Silent};

use crate::harness::records::{claude_path, id, noise};
use crate::harness::{Home, tree};
use crate::stored::{Session, files, open, store_bytes};

const PACKS: usize = 5;
const SESSIONS: u32 = 70;

/// Runs a command, and checks how many packs it decoded.
#[track_caller]
fn assert_decodes_at_most(home: &Home, arguments: &[&str], most: usize) {
    let Output { status, stderr, .. } =
        home.command(arguments).env("XSCRIPTD_TELL_DECODES", "1").output().unwrap();
    let stderr = String::from_utf8_lossy(&stderr);
    assert!(status.success(), "{stderr}");
    let count = stderr.matches("decoded a pack").count();
    assert!((PACKS..=most).contains(&count), "{arguments:?} decoded {count} packs");
}

fn assert_bulk_reads_decode_at_most(home: &Home, most: usize) {
    assert_eq!(files(home, "packs").len(), PACKS);
    home.ok(&["remote", "add", "disk", home.path.join("remote").to_str().unwrap()]);
    assert_decodes_at_most(home, &["reindex"], most);
    assert_decodes_at_most(home, &["restore", "--all", "--to", "copy"], most);
    assert_decodes_at_most(home, &["search", "--raw", "Begin", "--limit", "1000"], most);
    assert_decodes_at_most(home, &["push"], most);
    assert_decodes_at_most(home, &["verify"], PACKS);
    assert!(tree(&home.path.join("copy/.claude")) == tree(&home.path.join(".claude")));
    assert!(files(home, "tmp").is_empty());
}

#[test]
fn sessions_that_grew_side_by_side_decode_each_pack_at_most_twice() {
    let home = Home::new();
    let mut sessions: Vec<_> = (1..=SESSIONS).map(|number| Session::new(&home, number, 100)).collect();
    for _ in 0..PACKS {
        sessions.iter_mut().for_each(|session| session.say("More"));
        home.ok(&["sync"]);
    }
    assert_bulk_reads_decode_at_most(&home, 2 * PACKS);
}

#[test]
fn a_rebuilt_catalog_reads_in_the_order_of_the_packs() {
    let home = Home::new();
    // Neighbours by id lie in different packs, and a checkpoint lists them by id.
    let mut packs = Vec::new();
    for pack in 0..PACKS as u32 {
        for number in 0..SESSIONS {
            let id = format!("{number:04}{pack:04}{}", &id(1)[8..]);
            home.write(claude_path(&id), crate::harness::records::claude_exchange(&id, 0, "Begin", "Yes"));
        }
        home.ok(&["sync"]);
        packs = files(&home, "packs").into_iter().map(|path| (std::fs::read(&path).unwrap(), path)).collect();
    }
    // Compaction also merges packs as small as these, which is undone here.
    home.ok(&["compact"]);
    files(&home, "packs").iter().for_each(|path| std::fs::remove_file(path).unwrap());
    packs.iter().for_each(|(bytes, path)| std::fs::write(path, bytes).unwrap());
    crate::stored::delete_catalog(&home);
    home.ok(&["sync"]);
    assert_bulk_reads_decode_at_most(&home, PACKS);
}

#[test]
fn a_large_file_is_packed_quickly_and_compaction_tightens_it() {
    let home = Home::new();
    let words: Vec<String> = (0..3000).map(|seed| noise(seed, 200) + "\n").collect();
    let mut random = fastrand::Rng::with_seed(1);
    let text: String =
        (0..200_000).map(|_| &words[random.usize(..words.len())][random.usize(..20)..]).collect();
    let path = format!(".claude/projects/-work-shop/{}/tool-results/large.txt", id(1));
    home.write(&path, &text);
    let archive = open(&home);
    xscript_archive::reconcile(&archive, &Scope::All, &mut Everything, &Silent).unwrap();
    let quick = || {
        let objects = archive.store().objects().unwrap();
        objects.iter().filter(|object| archive.store().is_quick(**object).unwrap()).count()
    };
    assert_eq!(quick(), 3);
    assert!(xscript_archive::has_compaction_to_do(&archive).unwrap());
    let before = store_bytes(&home);

    home.ok(&["compact"]);
    assert_eq!(quick(), 0);
    assert!(store_bytes(&home) < before && !xscript_archive::has_compaction_to_do(&archive).unwrap());
    home.ok(&["restore", "--all", "--to", "copy"]);
    assert!(std::fs::read(home.path.join("copy").join(path)).unwrap() == text.as_bytes());
}
