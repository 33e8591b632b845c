//! `forget` removes all of a session and nothing else.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::harness::records::{
    claude_path, claude_stub, codex_exchange, codex_head, codex_name, codex_path, id, lines, noise,
};
use crate::harness::{Home, Ran, append};
use crate::stored::{Session, delete_catalog, edit, files, sync_one_object};

const SECRET: &str = "the password is xyzzy-plugh";

fn forget(home: &Home, session: &str) -> Ran {
    assert!(home.archive_holds(SECRET));
    let ran = home.ok(&["forget", session, "--yes"]);
    assert!(!home.archive_holds(SECRET));
    ran
}

#[test]
fn it_asks_first() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let answer = |text: &str| {
        let input = fs::File::open(home.write("answer", text)).unwrap();
        Ran::from(home.command(&["forget", &session.id]).stdin(input).output().unwrap())
    };
    for refusal in ["", "\n", "no\n"] {
        answer(refusal).expect(1).says("nothing was forgotten");
        session.assert_archived(&home);
    }
    answer("y\n").expect(0);
    assert!(home.listed(&session.id).is_null());
}

#[test]
fn every_version_sidecar_plan_and_merged_tail_goes_and_stays_away() {
    let home = Home::new();
    let (mut session, kept) = (Session::new(&home, 1, 100), Session::new(&home, 2, 100));
    let plan = json!({"type": "user", "slug": "bold-plan", "message": {"role": "user", "content": SECRET}});
    append(&session.path, lines([plan, json!({"type": "custom-title", "customTitle": SECRET})]));
    home.write(".claude/plans/bold-plan.md", SECRET);
    home.write(session.path.with_extension("").join("tool-results/a.txt"), format!("{SECRET}!"));
    home.write(format!(".claude/file-history/{}/a@v1", session.id), format!("{SECRET}?"));
    for command in ["sync", "sync", "compact", "sync"] {
        session.say(SECRET);
        home.ok(&[command]);
    }
    fs::write(&session.path, claude_stub(&session.id) + SECRET).unwrap();
    home.ok(&["sync"]);
    // A running daemon keeps the WAL open.
    let daemon = home.daemon(&[]);
    forget(&home, &session.id);
    drop(daemon);

    session.say(SECRET);
    for command in [&["sync"][..], &["compact"], &["reindex"], &["sync"], &["import", ".claude"], &["verify"]]
    {
        home.ok(command);
        assert!(!home.archive_holds(SECRET), "back after {command:?}");
    }
    kept.assert_archived(&home);
}

#[test]
fn a_threads_name_goes_and_the_others_stay() {
    let (home, thread, other) = (Home::new(), id(1), id(2));
    for id in [&thread, &other] {
        home.write(codex_path(id), codex_head(id, json!({})) + &codex_exchange(1, "Question", "Answer"));
    }
    let names =
        home.write(".codex/session_index.jsonl", codex_name(&thread, SECRET) + &codex_name(&other, "Kept"));
    home.ok(&["sync"]);
    forget(&home, &thread);
    assert_eq!(home.listed(&other)["title"], "Kept");
    append(&names, codex_name(&other, "Renamed"));
    home.ok(&["sync"]);
    assert_eq!(home.listed(&other)["title"], "Renamed");
    assert!(!home.archive_holds(SECRET));
}

/// Damages a pack in the one chunk that holds the secret, which leaves that legible.
fn with_damaged_pack() -> (Home, Session, Session) {
    let home = Home::new();
    let (kept, session) = (Session::new(&home, 1, 100), Session::new(&home, 2, 100));
    // Bytes that do not compress are stored as they are, so that a changed one spoils no others.
    let mut random = fastrand::Rng::with_seed(1);
    let mut raw = |length| std::iter::repeat_with(|| random.u8(..)).take(length).collect::<Vec<_>>();
    append(&session.path, [raw(200_000), SECRET.into(), raw(200_000)].concat());
    edit(&sync_one_object(&home), |bytes| {
        let at = bytes.windows(SECRET.len()).position(|window| window == SECRET.as_bytes()).unwrap();
        bytes[at - 1] ^= 1;
        // The parity would make up for that.
        bytes.pop();
    });
    (home, session, kept)
}

#[test]
fn it_goes_from_a_damaged_pack() {
    for check in [&["list"][..], &["verify"], &["verify", "--repair"]] {
        let (home, session, kept) = with_damaged_pack();
        home.run(check);
        assert_eq!(files(&home, "damaged").len(), check.len() - 1);
        forget(&home, &session.id);
        home.ok(&["verify"]);
        kept.assert_archived(&home);
    }
}

#[test]
fn chunks_that_another_session_shares_stay() {
    let home = Home::new();
    let (mut session, mut other) = (Session::new(&home, 1, 100), Session::new(&home, 2, 100));
    session.say(SECRET);
    session.say(&noise(50, 400_000));
    other.say(&noise(50, 400_000));
    home.ok(&["sync"]);
    assert!(crate::stored::store_bytes(&home) < 500_000);
    fs::remove_file(home.path.join(claude_path(&other.id))).unwrap();
    forget(&home, &session.id);
    delete_catalog(&home);
    other.assert_archived(&home);
}

#[test]
fn a_fork_with_a_copy_is_named_and_one_that_needs_it_is_not_broken() {
    let (home, parent, copying, leaning) = (Home::new(), id(1), id(2), id(3));
    let history = codex_head(&parent, json!({})) + &codex_exchange(1, "Question", "Answer");
    let base = json!({"thread_id": parent, "end_byte_offset": history.len()});
    home.write(codex_path(&parent), &history);
    home.write(codex_path(&copying), codex_head(&copying, json!({"forked_from_id": parent})) + &history);
    let head = codex_head(&leaning, json!({"forked_from_id": parent, "history_base": base}));
    home.write(codex_path(&leaning), head + &codex_exchange(2, "Next", "Reply"));
    home.ok(&["sync"]);
    home.run(&["forget", &parent, "--yes"]).expect(1).says(&leaning);
    assert_eq!(home.versions(&parent), [history.as_bytes()]);
    home.ok(&["forget", &parent, &leaning, "--yes"]).says(&copying[..8]);
    assert_eq!(home.json(&["status"])["sessions"], 1);
}

#[test]
fn a_damaged_pack_that_another_session_needs_waits_to_be_erased() {
    let home = Home::new();
    let (mut session, other) = (Session::new(&home, 1, 100), Session::new(&home, 2, 600_000));
    session.say(SECRET);
    let pack = sync_one_object(&home);
    let sound = fs::read(&pack).unwrap();
    other.prune();
    edit(&pack, |bytes| bytes[200_000..240_000].fill(0x55));
    home.run(&["forget", &session.id, "--yes"]).expect(3);
    home.run(&["status"]).expect(3).says("may still hold forgotten text");

    fs::write(&files(&home, "damaged")[0], sound).unwrap();
    home.ok(&["verify", "--repair"]);
    other.assert_archived(&home);
    assert!(!home.archive_holds(SECRET));
}

/// Three packs that each keep the first bytes of a short session, whose whole text has since gone to a fourth.
fn with_old_tails() -> (Home, Vec<Session>, Vec<PathBuf>) {
    let home = Home::new();
    let (mut sessions, mut packs) = (Vec::new(), Vec::new());
    for number in 1..=3 {
        // So many files go straight into a pack, and so many bytes keep `compact` from merging that with others.
        for other in 0..70 {
            Session::new(&home, 100 * number + other, 62_000);
        }
        let mut session = Session::new(&home, number, 100);
        session.say(&format!("{SECRET} {number}"));
        sessions.push(session);
        packs.push(sync_one_object(&home));
    }
    sessions.iter_mut().for_each(|session| session.say("More"));
    home.ok(&["sync"]);
    home.ok(&["compact"]);
    assert_eq!((files(&home, "packs").len(), files(&home, "unused").len()), (4, 3));
    (home, sessions, packs)
}

#[test]
fn only_packs_with_its_bytes_or_with_bytes_of_no_known_owner_are_rewritten() {
    let (home, sessions, packs) = with_old_tails();
    let left_by_forgetting = |number: usize| {
        let secret = format!("{SECRET} {number}");
        assert!(home.archive_holds(&secret));
        home.ok(&["forget", &sessions[number - 1].id, "--yes"]);
        assert!(!home.archive_holds(&secret));
        packs.iter().map(|pack| pack.exists()).collect::<Vec<_>>()
    };
    delete_catalog(&home);
    assert_eq!(left_by_forgetting(1), [false, true, true]);

    // The notes as release 0.2.0 reads and writes them.
    for note in files(&home, "unused") {
        let text = fs::read_to_string(&note).unwrap();
        let hashes: Vec<_> = text.lines().filter(|line| !line.contains(' ')).collect();
        fs::write(note, hashes.join("\n")).unwrap();
    }
    assert_eq!(left_by_forgetting(2), [false, false, false]);
    home.ok(&["verify"]);
    sessions[2].assert_archived(&home);
}
