//! The archives and remotes that releases wrote. Every later build must open them whole.
//!
//! Never write a file in `tests/frozen` again; a new release gets one beside it. Each holds made-up sessions in packs,
//! tails and a checkpoint, with two versions, a move, a brief, a tombstone and a pulled session; the remote with its
//! throwaway identity; and what must come back, in `versions/` and `restored/`.

use serde_json::json;

use crate::harness::records::claude_path;
use crate::harness::{Home, tree};
use crate::script::notes_of;

pub const FORMAT_1: &[u8] = include_bytes!("../frozen/format-1.tar.zst");
/// It adds parity, and a session each of Gemini CLI, OpenCode and Copilot CLI.
const RELEASE_0_2: &[u8] = include_bytes!("../frozen/release-0.2.0.tar.zst");
/// Its brief is a ledger: a model's notes from two machines, a review, and corrections from both.
const RELEASE_0_3: &[u8] = include_bytes!("../frozen/release-0.3.0.tar.zst");
pub const BRIEFED: &str = "6e777062";
const FORGOTTEN: &str = "a07c704d-48c3-5675-9b3c-84bd09225738";

fn thawed(frozen: &[u8]) -> Home {
    let home = Home::new();
    tar::Archive::new(zstd::Decoder::new(frozen).unwrap()).unpack(&home.path).unwrap();
    home
}

/// A home whose own archive is the frozen one.
pub fn thawed_in_place(frozen: &[u8]) -> Home {
    let home = thawed(frozen);
    for (path, bytes) in tree(&home.path.join("archive")) {
        home.write(home.archive().join(path), bytes);
    }
    home
}

fn assert_whole(home: &Home, version_count: usize) {
    home.ok(&["verify"]);
    let versions = tree(&home.path.join("versions"));
    assert_eq!(versions.len(), version_count);
    for (name, bytes) in versions {
        let (session, number) = name.to_str().unwrap().split_once('@').unwrap();
        assert_eq!(home.cat(session, number.parse().ok()), Some(bytes), "{name:?}");
    }
    home.ok(&["restore", "--all", "--to", "out"]);
    assert_eq!(tree(&home.path.join("out")), tree(&home.path.join("restored")));
    home.ok(&["brief", BRIEFED, "--kept"]).says("They run few servers");
    home.ok(&["search", "redis"]).says(BRIEFED);
    home.ok(&["list", "--machine", "desk"]).says("elsewhere");

    home.write(claude_path(FORGOTTEN), std::fs::read(home.path.join("forgotten.jsonl")).unwrap());
    home.ok(&["sync"]);
    assert!(!home.archive_holds("pelican"));
}

#[test]
fn the_archive_opens_whole_and_stays_whole_when_compacted() {
    let home = thawed_in_place(FORMAT_1);
    assert_whole(&home, 5);
    home.ok(&["versions", "1978a8e5"]).says("shrank").says("moved");
    home.ok(&["compact"]);
    // Compaction has given parity to every pack and to the checkpoint.
    let store = home.archive().join("store");
    for (path, mut bytes) in tree(&store) {
        if path.starts_with("packs") || path.starts_with("journal") && !bytes.is_empty() {
            bytes[20] ^= 1;
            home.write(store.join(path), bytes);
        }
    }
    home.ok(&["verify", "--repair"]);
    assert_whole(&home, 5);
}

fn pulled(frozen: &[u8]) -> Home {
    let home = thawed(frozen);
    home.ok(&["remote", "add", "disk", "remote", "--identity", "identity.txt"]);
    home.ok(&["pull"]);
    home
}

#[test]
fn the_remote_is_pulled_whole() {
    assert_whole(&pulled(FORMAT_1), 5);
}

#[test]
fn the_archive_and_the_remote_with_six_agents_open_whole() {
    for home in [thawed_in_place(RELEASE_0_2), pulled(RELEASE_0_2)] {
        assert_whole(&home, 8);
        for word in ["herons", "egrets", "storks"] {
            home.ok(&["search", word]).says(word);
        }
        home.ok(&["compact"]);
        assert_whole(&home, 8);
    }
}

fn assert_notes_are_as_corrected(home: &Home) {
    let page = home.json(&["brief", "--project", "/home/dev/shop"]);
    assert_eq!(notes_of(&page, "open"), "The cache is still put off.\nLabels are too small.\n");
    assert_eq!(
        notes_of(&page, "rejected"),
        "No second currency.\nNo Redis, as it is one more thing to run.\n"
    );
    assert_eq!(notes_of(&page, "decided"), "Orders are never deleted.\nPrices are integer cents.\n");
    assert!(page["markdown"].as_str().unwrap().contains("Reviewed by script"), "{page:#}");
    for (kind, words, state, by) in [
        ("open", "Guest carts", "done", "script"),
        ("open", "Receipts", "done", "script"),
        ("decided", "floats", "superseded", "script"),
        ("open", "Exports", "done", "person"),
        ("open", "Tax", "dropped", "person"),
        ("open", "Stock", "done", "agent"),
    ] {
        let note = home.note(kind, words);
        assert_eq!(json!([note["state"], note["closed_by"]["by"]]), json!([state, by]), "{words}");
    }
    assert!(home.note("open", "Receipts")["closed_by"]["commit"].is_string());
    assert_eq!(home.note("decided", "Tabs")["state"], "holds");
    let citation = &home.note("open", "Labels")["citation"];
    home.ok(&["show", citation.as_str().unwrap()]).says("Labels are too small");
}

#[test]
fn the_archive_and_the_remote_with_notes_from_two_machines_open_whole() {
    for home in [thawed_in_place(RELEASE_0_3), pulled(RELEASE_0_3)] {
        assert_notes_are_as_corrected(&home);
        assert_whole(&home, 9);
        home.ok(&["compact"]);
        home.ok(&["reindex"]);
        assert_notes_are_as_corrected(&home);
        assert_whole(&home, 9);
    }
}

#[test]
fn the_released_parity_still_heals() {
    let home = thawed_in_place(RELEASE_0_2);
    let packs = home.archive().join("store/packs");
    for (path, mut bytes) in tree(&packs) {
        bytes[20] ^= 1;
        home.write(packs.join(path), bytes);
    }
    home.ok(&["verify", "--repair"]);
    assert_whole(&home, 8);
}
