//! Lost means that the client would no longer resume it.

use std::fs;
use std::path::Path;

use super::{archived, assert_restores, assert_state, shown};
use crate::client::{Client, InFile, Session, prompt, turns};
use crate::clients::{Gemini, OpenCode, disk};
use crate::harness::Home;
use crate::harness::site::Site;

const TOPICS: &[&str] = &["carts", "taxes", "coupons"];

scenes!(all: growing, deleted, emptied, cut, cut_before_any_sync, cut_after_coming_back_by_a_pull);
scenes!(in_files: torn, newer_turns_are_named, known_only_to_a_backup);
scenes!(in_lines: first_line_gone, every_state_is_kept_byte_for_byte);
// Codex writes on to the file that was removed, and Claude Code has no header.
scenes!([pi gemini copilot copilot_flat]: written_on_without_header, deleted_without_header);
scenes!([copilot copilot_flat copilot_json]: comes_back_in_a_folder);
scenes!([gemini]: buried, buried_and_typed_into, buried_and_deleted);
scenes!([gemini gemini_json]: subagent_beside_its_parent, subagent_is_the_latest_file, subagent_is_the_only_file);
scenes!(in_rows: first_messages_gone, first_messages_gone_and_typed_into);
scenes!([opencode1 opencode_storage]: parts_gone, parts_gone_and_typed_into);
scenes!([opencode_storage]: parts_gone_in_the_move_to_a_database);

/// The loss is told at once and after a scan, and `restore --force` mends it.
#[track_caller]
fn assert_mended(client: &dyn Client, home: &Home, session: &Session, topics: &[&str]) {
    assert_ne!(client.resumed(session), turns(topics), "the scene has lost nothing");
    assert_eq!(home.listed(&session.id)["state"], "shrunk", "before a scan");
    home.ok(&["sync"]);
    assert_eq!(home.listed(&session.id)["state"], "shrunk", "after a scan");
    assert_restores(client, home, session, &["--force"], &turns(topics));
}

fn growing(client: &dyn Client) {
    let (home, session) = archived(client, &TOPICS[..2]);
    client.say(&session, TOPICS[2]);
    assert_state(&home, &session, "present");
    home.ok(&["restore", &session.id, "--force"]);
    assert_eq!(client.resumed(&session), turns(TOPICS));
    home.ok(&["sync"]);
    assert_eq!(shown(&home, &session.id), turns(TOPICS));
}

fn deleted(client: &dyn Client) {
    let (home, session) = archived(client, TOPICS);
    client.delete(&session);
    assert_eq!(client.resumed(&session), [""; 0]);
    assert_state(&home, &session, "pruned");
    assert_restores(client, &home, &session, &[], &turns(TOPICS));
}

/// Current releases resume no other file.
fn comes_back_in_a_folder(client: &dyn InFile) {
    for is_deleted in [false, true] {
        let (home, session) = archived(client, TOPICS);
        if is_deleted {
            client.delete(&session);
        }
        assert_restores(client, &home, &session, &[], &turns(TOPICS));
        let files: Vec<_> = client.files(&home).into_keys().collect();
        assert_eq!(files, [Path::new("session-state").join(&session.id).join("events.jsonl")]);
        client.say(&session, "refunds");
        home.ok(&["sync"]);
        assert_state(&home, &session, "present");
        assert_eq!(home.json(&["list"]).as_array().unwrap().len(), 1);
        assert_eq!(shown(&home, &session.id), turns(&[TOPICS, &["refunds"]].concat()));
    }
}

fn emptied(client: &dyn Client) {
    let (home, session) = archived(client, TOPICS);
    client.empty(&session);
    assert_mended(client, &home, &session, TOPICS);
}

fn cut(client: &dyn Client) {
    let (home, session) = archived(client, TOPICS);
    client.cut(&session, &prompt(TOPICS[1]));
    assert_mended(client, &home, &session, TOPICS);
}

fn cut_before_any_sync(client: &dyn Client) {
    let (home, session) = archived(client, TOPICS);
    client.cut(&session, &prompt(TOPICS[1]));
    home.ok(&["restore", "--shrunk", "--force"]);
    assert_eq!(client.resumed(&session), turns(TOPICS));
}

/// The archive first has the last turn from a remote, and then finds it in the client's copy.
fn cut_after_coming_back_by_a_pull(client: &dyn Client) {
    let site = Site::new();
    let (home, other) = (site.machine("one"), site.machine("two"));
    let session = client.start(&home, &home.path.join("shop"), &TOPICS[..2]);
    home.ok(&["sync"]);
    client.say(&session, TOPICS[2]);
    other.ok(&["import", home.path.to_str().unwrap()]);
    other.ok(&["push"]);
    home.ok(&["pull"]);
    home.ok(&["sync"]);
    client.cut(&session, &prompt(TOPICS[2]));
    assert_mended(client, &home, &session, TOPICS);
}

fn torn(client: &dyn InFile) {
    let (home, session) = archived(client, TOPICS);
    let path = client.transcript(&session).unwrap();
    disk::truncate(&path, disk::offset_of(&path, &prompt(TOPICS[1])) + 20);
    assert_mended(client, &home, &session, TOPICS);
}

fn first_line_gone(client: &dyn InFile) {
    let (home, session) = archived(client, TOPICS);
    let path = client.transcript(&session).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    fs::write(path, text.split_once('\n').unwrap().1).unwrap();
    assert_mended(client, &home, &session, TOPICS);
}

fn every_state_is_kept_byte_for_byte(client: &dyn InFile) {
    let (home, session) = archived(client, TOPICS);
    let path = client.transcript(&session).unwrap();
    let original = fs::read(&path).unwrap();
    let torn = &original[..original.len() / 2];
    for length in [torn.len(), 0] {
        disk::truncate(&path, length);
        home.ok(&["sync"]).says("earlier versions are kept");
    }
    assert_eq!(home.versions(&session.id), [&original[..], torn, b""]);
    home.ok(&["restore", &session.id, "--force"]);
    // Gemini CLI needs one more line, or it would delete the file again.
    assert!(fs::read(client.transcript(&session).unwrap()).unwrap().starts_with(&original));
}

/// The turns were lost before archiving began.
fn known_only_to_a_backup(client: &dyn Client) {
    let (home, backup) = (Home::new(), Home::new());
    let session = client.start(&home, &home.path.join("shop"), TOPICS);
    for (path, bytes) in client.files(&home) {
        backup.write(Path::new(client.root()).join(path), bytes);
    }
    client.cut(&session, &prompt(TOPICS[1]));
    home.ok(&["sync"]);
    home.ok(&["import", backup.path.to_str().unwrap()]);
    assert_eq!(shown(&home, &session.id), turns(TOPICS));
    assert_mended(client, &home, &session, TOPICS);
}

fn written_on_without_header(client: &dyn InFile) {
    let (home, session) = archived(client, &TOPICS[..2]);
    client.write_on_after_removal(&session, &TOPICS[2..]);
    assert_mended(client, &home, &session, TOPICS);
}

/// The part without a header has the more turns.
fn deleted_without_header(client: &dyn InFile) {
    let (home, session) = archived(client, &TOPICS[..1]);
    client.write_on_after_removal(&session, &TOPICS[1..]);
    home.ok(&["sync"]);
    client.delete(&session);
    assert_restores(client, &home, &session, &[], &turns(TOPICS));
}

fn newer_turns_are_named(client: &dyn Client) {
    let (home, session) = archived(client, TOPICS);
    client.cut(&session, &prompt(TOPICS[1]));
    client.say(&session, "refunds");
    let files = client.files(&home);
    home.run(&["restore", &session.id]).expect(1).says("2 newer turns").says("--force");
    home.ok(&["restore", &session.id, "--force", "--dry-run"]).says("2 newer turns");
    assert!(client.files(&home) == files);

    let ran = home.ok(&["restore", &session.id, "--force"]).says("2 newer turns").says("xscriptd show ");
    assert_eq!(client.resumed(&session), turns(TOPICS));
    assert_state(&home, &session, "present");
    let said = ran.stdout + &ran.stderr;
    let (_, named) = said.split_once("xscriptd show ").unwrap();
    let source = named.split(|it: char| !it.is_ascii_alphanumeric() && !"-_:@".contains(it)).next().unwrap();
    let source = source.trim_end_matches(':');
    assert!(source.contains('@'), "{said}");
    assert_eq!(shown(&home, source), turns(&[TOPICS[0], "refunds"]));
}

fn buried(client: &Gemini) {
    let (home, session) = archived(client, TOPICS);
    client.bury(&session);
    assert_mended(client, &home, &session, TOPICS);
}

fn buried_and_typed_into(client: &Gemini) {
    let (home, session) = archived(client, &TOPICS[..2]);
    client.bury(&session);
    client.say(&session, TOPICS[2]);
    assert_mended(client, &home, &session, TOPICS);
}

fn buried_and_deleted(client: &Gemini) {
    let home = Home::new();
    let session = client.start(&home, &home.path.join("shop"), TOPICS);
    client.bury(&session);
    home.ok(&["sync"]);
    client.delete(&session);
    assert_restores(client, &home, &session, &[], &turns(TOPICS));
}

fn subagent_beside_its_parent(client: &Gemini) {
    let home = Home::new();
    let session = client.start(&home, &home.path.join("shop"), &TOPICS[..2]);
    client.delegate_under_parents_id(&session, &TOPICS[2..]);
    assert_eq!(client.resumed(&session), turns(TOPICS));
    home.ok(&["sync"]);
    assert_state(&home, &session, "present");
    assert_eq!(shown(&home, &session.id), turns(TOPICS));
    client.delete(&session);
    assert_restores(client, &home, &session, &[], &turns(TOPICS));
}

fn subagent_is_the_latest_file(client: &Gemini) {
    let (home, session) = archived(client, TOPICS);
    client.delegate_under_parents_id(&session, &[]);
    assert_mended(client, &home, &session, TOPICS);
}

fn subagent_is_the_only_file(client: &Gemini) {
    let (home, session) = archived(client, TOPICS);
    let parent = client.transcript(&session).unwrap();
    client.delegate_under_parents_id(&session, &[]);
    fs::remove_file(parent).unwrap();
    assert_mended(client, &home, &session, TOPICS);
}

fn first_messages_gone(client: &OpenCode) {
    let (home, session) = archived(client, TOPICS);
    client.lose_first_exchange(&session);
    assert_mended(client, &home, &session, TOPICS);
}

fn first_messages_gone_and_typed_into(client: &OpenCode) {
    let (home, session) = archived(client, &TOPICS[..2]);
    client.lose_first_exchange(&session);
    client.say(&session, TOPICS[2]);
    assert_mended(client, &home, &session, TOPICS);
}

fn parts_gone(client: &OpenCode) {
    let (home, session) = archived(client, TOPICS);
    client.lose_parts(&session);
    assert_mended(client, &home, &session, TOPICS);
}

fn parts_gone_and_typed_into(client: &OpenCode) {
    let (home, session) = archived(client, &TOPICS[..2]);
    client.lose_parts(&session);
    client.say(&session, TOPICS[2]);
    assert_mended(client, &home, &session, TOPICS);
}

fn parts_gone_in_the_move_to_a_database(client: &OpenCode) {
    let (home, session) = archived(client, TOPICS);
    client.migrate(&session);
    client.lose_parts(&session);
    assert_mended(client, &home, &session, TOPICS);
    assert_eq!(shown(&home, &session.id), turns(TOPICS));
}
