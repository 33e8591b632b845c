//! `forget` leaves nothing in the index, whether it erases in place or writes the index anew.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

use rusqlite::Connection;
use serde_json::json;

use crate::harness::records::{claude_exchange, claude_path, id, lines, noise};
use crate::harness::{Home, append};
use crate::stored::Session;

fn index(home: &Home) -> Connection {
    Connection::open(home.archive().join("index.sqlite")).unwrap()
}

/// Every word of the full-text index, with its numbers of rows and of places.
fn vocabulary(home: &Home) -> BTreeSet<(String, u64, u64)> {
    let index = index(home);
    index.execute("INSERT INTO words (words) VALUES ('integrity-check')", []).unwrap();
    let mut stems = index.prepare("SELECT term, doc, cnt FROM stems").unwrap();
    stems.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

/// Forgets a session, and says whether that was done in place.
fn forget(home: &Home, session: &str) -> bool {
    let path = home.archive().join("index.sqlite");
    // While a link holds it, no new file can get the same inode.
    let held = home.path.join("held");
    std::fs::hard_link(&path, &held).unwrap();
    home.ok(&["forget", "--yes", session]);
    let is_same = held.metadata().unwrap().ino() == path.metadata().unwrap().ino();
    std::fs::remove_file(held).unwrap();
    is_same
}

/// Each word has its session's mark at both ends, since the index stores only what differs from the word before.
fn marked_words(random: &mut fastrand::Rng, number: u32, count: usize) -> String {
    let word = |_| match random.u8(..4) {
        0 => "shared lanternOil 共通".to_owned(),
        _ => format!("{}zq{number}x{}Qz{number}x", random.lowercase(), random.u32(..500)),
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn sessions_that_grew_and_were_renamed_and_rewritten_go_in_place_and_take_only_their_own_words() {
    const SESSIONS: u32 = 6;
    let home = Home::new();
    let mut random = fastrand::Rng::with_seed(7);
    let paths: Vec<_> = (1..=SESSIONS).map(|number| home.write(claude_path(&id(number)), "")).collect();
    for minute in 0..12 {
        for (number, path) in (1..).zip(&paths) {
            let prompt = marked_words(&mut random, number, 8);
            let length = random.usize(1..300);
            let reply = marked_words(&mut random, number, length);
            append(path, claude_exchange(&id(number), minute, &prompt, &reply));
            let title = json!({"type": "custom-title", "customTitle": marked_words(&mut random, number, 3)});
            match random.u8(..8) {
                0 | 1 => append(path, lines([title])),
                2 => crate::stored::edit(path, |bytes| {
                    bytes.drain(..=bytes.iter().position(|byte| *byte == b'\n').unwrap());
                }),
                _ => {}
            }
        }
        home.ok(&["sync"]);
    }
    for number in 1..=SESSIONS {
        let is_its = |word: &str| word.contains(&format!("zq{number}x")) || word == format!("qz{number}x");
        let others = |home: &Home| {
            let marked =
                vocabulary(home).into_iter().filter(|(word, ..)| word.contains("zq") && !is_its(word));
            marked.collect::<Vec<_>>()
        };
        let before = others(&home);
        assert!(home.archive_holds(&format!("qz{number}x")));
        assert!(forget(&home, &id(number)));
        for mark in ["zq", "qz", "Qz"] {
            assert!(!home.archive_holds(&format!("{mark}{number}x")), "{mark}{number}x");
        }
        assert_eq!(others(&home), before);
    }
    assert_eq!(vocabulary(&home), BTreeSet::new());
    assert!(!holds_packed_text(&home));
}

/// A frame of zstd anywhere in the file, in use or not.
fn holds_packed_text(home: &Home) -> bool {
    let bytes = std::fs::read(home.archive().join("index.sqlite")).unwrap();
    bytes.windows(4).any(|start| start == [0x28, 0xb5, 0x2f, 0xfd])
}

/// Writes and archives a session whose words have the mark `qz1x`.
fn marked(home: &Home) -> Session {
    let mut session = Session::new(home, 1, 100);
    session.say(&marked_words(&mut fastrand::Rng::with_seed(1), 1, 50));
    home.ok(&["sync"]);
    session
}

#[track_caller]
fn assert_goes_by_a_new_index(home: &Home, session: &Session) {
    assert!(home.archive_holds("qz1x"));
    assert!(!forget(home, &session.id));
    assert!(!home.archive_holds("qz1x") && !holds_packed_text(home));
    assert_eq!(vocabulary(home), BTreeSet::new());

    let next = Session::new(home, 2, 100);
    home.ok(&["sync"]);
    assert!(forget(home, &next.id));
    assert!(!holds_packed_text(home));
    assert_eq!(vocabulary(home), BTreeSet::new());
}

#[test]
fn a_large_session_goes_by_a_new_index() {
    let home = Home::new();
    let mut session = marked(&home);
    for turn in 0..40 {
        session.say(&(0..200).map(|word| noise(turn * 1000 + word, 12)).collect::<Vec<_>>().join(" "));
    }
    home.ok(&["sync"]);
    assert_goes_by_a_new_index(&home, &session);
}

#[test]
fn what_a_reindex_has_left_in_free_pages_goes_too() {
    let home = Home::new();
    let session = marked(&home);
    home.ok(&["reindex"]);
    assert_goes_by_a_new_index(&home, &session);
}

#[test]
fn a_reader_that_holds_the_old_pages_keeps_nothing_in_the_archive() {
    let home = Home::new();
    let session = marked(&home);
    let reader = index(&home);
    reader.execute_batch("BEGIN; SELECT count(*) FROM sessions").unwrap();
    // Reading the file here would give up the reader's locks.
    assert!(!forget(&home, &session.id));
    assert!(!home.archive_holds("qz1x") && !holds_packed_text(&home));
}

#[test]
fn nothing_stays_in_the_first_pages_of_a_compacted_index() {
    let home = Home::new();
    for number in 1..=120 {
        let prompt = format!("Mend qz{number}x in {}", noise(number.into(), 100));
        home.write(claude_path(&id(number)), claude_exchange(&id(number), number, &prompt, "Mended"));
        if number % 60 == 0 {
            home.ok(&["sync"]);
        }
    }
    home.ok(&["compact"]);
    for number in [1, 2, 10, 20] {
        assert!(forget(&home, &id(number)));
        assert!(!home.archive_holds(&format!("qz{number}x")), "{number}");
    }
}

fn archive_counting(home: &Home, number: u32) {
    let words: Vec<_> = (0..1000).map(|word| format!("tok{word:04}{number:03}")).collect();
    home.write(claude_path(&id(number)), claude_exchange(&id(number), 0, "Count", &words.join(" ")));
    home.ok(&["sync"]);
}

#[test]
fn a_sync_leaves_no_merge_for_forget_to_finish() {
    let home = Home::new();
    for number in 1..=20 {
        archive_counting(&home, number);
        let index = index(&home);
        index.execute("INSERT INTO words (words, rank) VALUES ('merge', 1000)", []).unwrap();
        assert!(index.total_changes() < 2, "after {number} syncs");
    }
}

#[test]
fn no_word_stays_behind_a_merge_that_was_under_way() {
    // The first words of pages that a merge has already taken.
    const TAKEN: &str = "SELECT substr(CAST(term AS TEXT), 2) FROM words_idx WHERE length(term) = 11
                         AND NOT EXISTS (SELECT 1 FROM words_data WHERE id = (segid << 37) + pgno / 2)";
    let home = Home::new();
    (1..=20).for_each(|number| archive_counting(&home, number));
    // As a sync that was killed leaves it.
    let word = (0..100).find_map(|_| {
        let index = index(&home);
        index.execute("INSERT INTO words (words, rank) VALUES ('merge', -4)", []).unwrap();
        index.query_row(TAKEN, [], |row| row.get::<_, String>(0)).ok()
    });
    let word = word.unwrap();
    assert!(home.archive_holds(&word));
    assert!(forget(&home, &id(word[7..].parse().unwrap())));
    assert!(!home.archive_holds(&word));
}
