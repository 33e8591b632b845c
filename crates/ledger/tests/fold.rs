//! Any order of entries, with any repeats, gives the same notes, and the ranks hold.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use xscript_ledger::*;

fn statement(number: u8) -> Statement {
    Statement::new("session", Kind::Open, format!("Note {number}"), None, Vec::new())
}

fn id(number: u8) -> NoteId {
    statement(number).id
}

fn model() -> Author {
    Author::Model("mine".into())
}

fn filed(second: i64, by: Author, change: Change) -> Filed<u8> {
    Filed { home: 0, entry: Entry { at: Timestamp::from_second(second).unwrap(), by, part: None, change } }
}

fn reading(is_afresh: bool) -> Change {
    Change::Read(Reading {
        title: None,
        basis: None,
        reach: None,
        max_bytes: 0,
        is_afresh,
        failed: Vec::new(),
    })
}

fn close(note: u8, by: Option<u8>) -> Change {
    Change::Close { note: id(note), state: Closing::Done, proof: by.map(|other| Proof::Note(id(other))) }
}

fn any_entries() -> impl Strategy<Value = Vec<Filed<u8>>> {
    let entry = (0..6_i64, 0..4_usize, 0..9_u8, 0..5_u8, 0..5_u8, 0..2_u8);
    let entry = entry.prop_map(|(second, author, change, note, other, home)| {
        let change = match change {
            0..=2 => Change::Add(statement(note)),
            3 => Change::Weigh { note: id(note), is_major: other > 2 },
            4 => Change::Join { note: id(note), to: id(other) },
            5 => close(note, (other > 1).then_some(other)),
            6 => Change::Reopen { note: id(note) },
            7 => reading(other > 2),
            _ if other % 2 == 0 => Change::Undo { note: id(note) },
            _ => Change::Reviewed { until: Timestamp::from_second(other.into()).unwrap(), tip: None },
        };
        let by = [model(), Author::Model("other".into()), Author::Agent, Author::Person][author].clone();
        Filed { home, ..filed(second, by, change) }
    });
    proptest::collection::vec(entry, 0..40)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn order_and_repeats_change_nothing(
        (entries, mixed) in any_entries().prop_flat_map(|entries| {
            let repeated = [&entries[..], &entries[..entries.len() / 2]].concat();
            (Just(entries), Just(repeated).prop_shuffle())
        })
    ) {
        prop_assert_eq!(fold(entries), fold(mixed));
    }

    #[test]
    fn no_note_hides_behind_one_that_is_not_there(entries in any_entries()) {
        let notes = fold(entries).notes;
        for note in notes.values() {
            if let Some(root) = &note.same_as {
                prop_assert_eq!((&notes[root].same_as, &notes[root].closure), (&None, &note.closure));
            }
            if let Some(Closure { proof: Some(Proof::Note(proof)), .. }) = &note.closure {
                prop_assert!(notes.contains_key(proof));
            }
        }
    }

    #[test]
    fn what_the_person_reopened_holds_whatever_others_say_later(mut entries in any_entries()) {
        entries.retain(|it| it.entry.by != Author::Person);
        entries.push(filed(-2, model(), Change::Add(statement(0))));
        entries.push(filed(-1, Author::Person, Change::Reopen { note: id(0) }));
        let note = &fold(entries).notes[&id(0)];
        prop_assert_eq!((&note.closure, &note.same_as), (&None, &None));
    }

    #[test]
    fn a_spoilt_line_costs_that_line(entries in any_entries(), place in any::<prop::sample::Index>()) {
        let entries: Vec<Entry> = entries.into_iter().map(|it| it.entry).collect();
        let mut lines = write_entries(&entries).unwrap();
        prop_assert_eq!(&read_entries(&lines), &entries);
        lines.insert(place.index(lines.len() + 1), 0);
        prop_assert!(read_entries(&lines).len() + 1 >= entries.len());
    }
}

#[test]
fn a_fresh_reading_replaces_the_notes_that_nobody_has_touched() {
    let mut entries: Vec<_> =
        (0..3).map(|number| filed(1, model(), Change::Add(statement(number)))).collect();
    entries.push(filed(2, Author::Person, close(0, None)));
    entries.push(filed(3, model(), Change::Add(statement(1))));
    entries.push(filed(3, model(), reading(false)));
    assert_eq!(fold(entries.clone()).notes.len(), 3);
    entries.push(filed(3, model(), reading(true)));
    let notes = fold(entries).notes;
    assert!(notes.contains_key(&id(0)) && notes.contains_key(&id(1)) && !notes.contains_key(&id(2)));
}
