//! The store gives back what it was given, or says that it cannot.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;
use xscript_store::{
    Cause, Check, Chunk, Coding, Condition, Departure, Entry, Error, FileKey, Left, Millis, Packing, Record,
    Sighting, Stage, Stamp, Store, Tombstone, Unpacker, VersionId, VersionInfo,
};

/// One record of each kind.
fn records() -> impl Strategy<Value = Vec<Record>> {
    let text = || {
        vec(prop_oneof![any::<char>(), Just(' '), Just('%'), Just('\n')], 0..6).prop_map(String::from_iter)
    };
    let path = || vec(any::<u8>(), 0..20).prop_map(|bytes| PathBuf::from(OsString::from_vec(bytes)));
    let file = (text(), text(), text()).prop_map(|(agent, session, name)| FileKey { agent, session, name });
    (file, path(), path(), text(), 0..i64::MAX, any::<i64>(), 0..1_u64 << 60).prop_map(
        |(file, root, path, machine, id, time, size)| {
            let (id, at) = (VersionId(id), Millis(time));
            let stamp = Stamp { length: size, mtime: time, ctime: time, inode: time };
            let (file, path, root) = (|| file.clone(), || path.clone(), || root.clone());
            let (cause, check, coding) = (Cause::SecondCopy, Check::Likely, Coding::Decoded);
            let info = VersionInfo {
                id,
                file: file(),
                size,
                born: at,
                seen: at,
                mtime: time,
                path: path(),
                cause,
                pulled_from: Some(machine.clone()).filter(|folder| !folder.is_empty()),
                machine,
            };
            let sighting = Sighting {
                version: id,
                file: file(),
                size,
                at,
                root: root(),
                path: path(),
                stamp,
                check,
                coding,
            };
            vec![
                Record::Version(info),
                Record::Chunks { version: id, offset: size, chunks: vec![Chunk::of(b"a"), Chunk::of(b"bc")] },
                Record::Seen(sighting),
                Record::Left(Left { file: file(), how: Departure::Moved, at, root: root(), path: path() }),
                Record::Forgotten(Tombstone::Session { agent: file().agent, session: file().session }),
                Record::Forgotten(Tombstone::File(file())),
                Record::Forgotten(Tombstone::Version(id)),
                Record::Erased,
            ]
        },
    )
}

fn append(store: &Store, records: &[Record]) {
    let (lock, journal) = (store.lock_commits().unwrap(), store.journal());
    let end = journal.recover(&lock, None, &mut |_| Ok::<_, Error>(())).unwrap();
    journal.append(&lock, end, records).unwrap();
}

/// A store with these records, and its only segment.
fn journalled(records: &[Record]) -> (TempDir, Store, PathBuf) {
    let folder = TempDir::new().unwrap();
    let store = Store::create(folder.path()).unwrap();
    append(&store, records);
    let segment = store.path().join("journal/0000000001.log");
    (folder, store, segment)
}

/// The sound records, and whether there is damage.
fn read(store: &Store) -> (Vec<Record>, bool) {
    let (mut records, mut is_damaged) = (Vec::new(), false);
    let mut visit = |entry| {
        match entry {
            Entry::Record(record) => records.push(record),
            Entry::Damage(_) => is_damaged = true,
        }
        Ok::<_, Error>(())
    };
    store.journal().read(None, &mut visit).unwrap();
    (records, is_damaged)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn records_round_trip_and_any_changed_byte_is_seen(records in records(), mask in 1..=u8::MAX, at: Index) {
        let (_folder, store, segment) = journalled(&records);
        prop_assert_eq!(read(&store), (records.clone(), false));
        let sound = fs::read(&segment).unwrap();
        for at in (at.index(37)..sound.len()).step_by(37).chain([sound.len() - 1]) {
            let mut bytes = sound.clone();
            bytes[at] ^= mask;
            fs::write(&segment, bytes).unwrap();
            let (found, is_damaged) = read(&store);
            prop_assert!(is_damaged, "byte {at}");
            // A changed newline joins two lines.
            prop_assert!(found.len() + 2 >= records.len() && found.iter().all(|it| records.contains(it)));
        }
        append(&store, &[Record::Erased]);
        prop_assert_eq!(read(&store), ([records, vec![Record::Erased]].concat(), true));
    }

    #[test]
    fn a_torn_write_leaves_a_prefix_that_can_be_added_to(records in records(), at: Index) {
        let (_folder, store, segment) = journalled(&records);
        let bytes = fs::read(&segment).unwrap();
        let left = &bytes[..at.index(bytes.len())];
        fs::write(&segment, left).unwrap();
        append(&store, &records);
        let whole = left.iter().filter(|&&byte| byte == b'\n').count();
        prop_assert_eq!(read(&store), ([&records[..whole], &records].concat(), false));
    }

    #[test]
    fn parity_makes_up_for_any_one_block_of_a_pack(length in 1..300_000_usize, seed: u64, at: Index, is_bit: bool) {
        let mut random = fastrand::Rng::with_seed(seed);
        let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(length).collect();
        let (_folder, store, _) = journalled(&[]);
        let mut stage = Stage::new(&store);
        stage.add(Chunk::of(&bytes), &bytes, Packing::Packed).unwrap();
        let mut staged = stage.finish_checked().unwrap();
        store.publish(&store.lock_commits().unwrap(), &mut staged).unwrap();
        let (pack, path) = (staged[0].id, store.object_path(staged[0].id));
        let sound = fs::read(&path).unwrap();
        // The index and the parity lie at the end, where a random place seldom falls.
        let near_the_end = (0..5).filter_map(|blocks| sound.len().checked_sub(1 + blocks * 4096));
        for at in near_the_end.chain([0, at.index(sound.len())]) {
            let mut stored = sound.clone();
            if is_bit {
                stored[at] ^= 4;
            } else {
                random.fill(stored.chunks_mut(4096).nth(at / 4096).unwrap());
            }
            fs::write(&path, stored).unwrap();
            let mut unpacker = Unpacker::new(&store);
            prop_assert_eq!(unpacker.inspect(pack).unwrap().condition, Condition::Healed, "byte {}", at);
            prop_assert_eq!(unpacker.read(pack, Chunk::of(&bytes).hash).unwrap(), Some(&bytes[..]));
        }
    }

    #[test]
    fn a_damaged_pack_is_seen_and_never_yields_wrong_bytes(
        chunks in vec(vec(any::<u8>(), 1..2000), 1..6), at: Index, mask in 1..=u8::MAX, is_cut: bool,
    ) {
        let (_folder, store, _) = journalled(&[]);
        let mut stage = Stage::new(&store);
        for bytes in &chunks {
            stage.add(Chunk::of(bytes), bytes, Packing::Packed).unwrap();
        }
        let mut staged = stage.finish_checked().unwrap();
        store.publish(&store.lock_commits().unwrap(), &mut staged).unwrap();
        let (pack, path) = (staged[0].id, store.object_path(staged[0].id));
        let mut stored = fs::read(&path).unwrap();
        let at = at.index(stored.len());
        if is_cut { stored.truncate(at) } else { stored[at] ^= mask }
        fs::write(path, stored).unwrap();

        let mut unpacker = Unpacker::new(&store);
        prop_assert!(unpacker.inspect(pack).unwrap().condition != Condition::Sound);
        for bytes in &chunks {
            prop_assert!(unpacker.read(pack, Chunk::of(bytes).hash).unwrap().is_none_or(|found| found == bytes));
        }
        prop_assert!(store.members(pack).unwrap().chunks.iter().all(|chunk| staged[0].members.contains(chunk)));
    }
}
