//! `forget` takes all that belongs to a session, now and later, and nothing else.

use std::fs;

use super::{PUBLIC, SECRET, archived, assert_no_secret, shown};
use crate::client::{Client, Delegates, InFile, Remembers, Undoes, prompt, turns};
use crate::clients::disk;
use crate::harness::Home;
use crate::route::{Route, Way};

scenes!(all: session(Way: captured = Capture, imported = Import, pulled = Pull));
scenes!(delegating: subagents(Way: captured = Capture, imported = Import, pulled = Pull));
scenes!([claude gemini gemini_json]: copies(Way: captured = Capture, imported = Import, pulled = Pull));
scenes!(undoing: undone_turns);
scenes!([pi gemini copilot copilot_flat]: written_on_without_header);
scenes!(all: a_line_is_refused);
scenes!([claude gemini]: a_file_of_no_session);
// The side files of the others have no owner but the transcript that names them.
scenes!([claude pi gemini gemini_json copilot]: only_side_files_are_left);

fn session(client: &dyn Client, way: Way) {
    let route = Route::new(way);
    let (home, project) = (&route.home, route.source().path.join("shop"));
    let kept = client.start(route.source(), &project, &[PUBLIC]);
    let kept_files = client.leave_side_files(&kept, &format!("{PUBLIC}file"));
    let session = client.start(route.source(), &project, &[SECRET]);
    let side_files = client.leave_side_files(&session, &format!("{SECRET}file"));
    route.bring();
    assert_eq!(home.archive_holds(&format!("{SECRET}file")), !side_files.is_empty());
    assert!(home.archive_holds(&prompt(SECRET)));
    home.ok(&["forget", "--yes", &session.id]);
    assert_no_secret(home);

    client.say(&session, &format!("{SECRET}laterturn"));
    client.leave_side_files(&session, &format!("{SECRET}laterfile"));
    route.bring();
    assert_no_secret(home);
    assert_eq!(shown(home, &kept.id)[..2], turns(&[PUBLIC]));
    assert!(kept_files.iter().all(|path| home.archive_holds(&fs::read_to_string(path).unwrap())));
}

fn subagents(client: &dyn Delegates, way: Way) {
    let route = Route::new(way);
    let (home, project) = (&route.home, route.source().path.join("shop"));
    client.delegate(&client.start(route.source(), &project, &["taxes"]), &project, PUBLIC);
    let session = client.start(route.source(), &project, &["carts"]);
    let child = client.delegate(&session, &project, &format!("{SECRET}child"));
    client.leave_side_files(&child, &format!("{SECRET}childfile"));
    client.delegate(&child, &project, &format!("{SECRET}grandchild"));
    route.bring();
    assert_eq!(home.archive_lacks(SECRET, &["child", "childfile", "grandchild"]), [""; 0]);
    home.ok(&["forget", "--yes", &session.id]);
    assert_no_secret(home);

    client.say(&child, &format!("{SECRET}laterturn"));
    let newer = client.delegate(&session, &project, &format!("{SECRET}laterchild"));
    client.leave_side_files(&newer, &format!("{SECRET}laterfile"));
    client.delegate(&newer, &project, &format!("{SECRET}latergrandchild"));
    route.bring();
    assert_no_secret(home);
    assert!(home.archive_holds(&prompt(PUBLIC)));
}

fn copies(client: &dyn Client, way: Way) {
    let route = Route::new(way);
    let (home, project) = (&route.home, route.source().path.join("shop"));
    let kept = client.start(route.source(), &project, &[PUBLIC]);
    let session = client.start(route.source(), &project, &[SECRET]);
    let [kept_copies, copies] = [&kept, &session].map(|it| client.leave_copies(it));
    let holds = |path| home.archive_holds(&fs::read_to_string(path).unwrap());
    route.bring();
    assert!(!copies.is_empty() && copies.iter().all(holds));
    home.ok(&["forget", "--yes", &session.id]);
    assert_no_secret(home);

    client.say(&session, &format!("{SECRET}later"));
    client.leave_copies(&session);
    route.bring();
    assert_no_secret(home);
    assert!(kept_copies.iter().all(holds));
}

fn undone_turns(client: &dyn Undoes) {
    let (home, session) = archived(client, &["carts", SECRET]);
    client.undo(&session, &format!("{SECRET}second"));
    home.ok(&["sync"]);
    home.ok(&["forget", "--yes", &session.id]);
    assert_no_secret(&home);
    client.undo(&session, &format!("{SECRET}third"));
    home.ok(&["sync"]);
    assert_no_secret(&home);
}

fn written_on_without_header(client: &dyn InFile) {
    let (home, session) = archived(client, &[SECRET]);
    client.write_on_after_removal(&session, &[&format!("{SECRET}headless")]);
    home.ok(&["sync"]);
    assert_eq!(home.archive_lacks(SECRET, &["", "headless"]), [""; 0]);
    home.ok(&["forget", "--yes", &session.id]);
    client.say(&session, &format!("{SECRET}later"));
    home.ok(&["sync"]);
    assert_no_secret(&home);
}

/// Whoever names a line does not mean the whole session.
fn a_line_is_refused(client: &dyn Client) {
    let (home, session) = archived(client, &["carts", "taxes"]);
    home.run(&["forget", "--yes", &format!("{}:3", session.id)]).expect(1);
    assert_eq!(shown(&home, &session.id), turns(&["carts", "taxes"]));
}

fn a_file_of_no_session(client: &dyn Remembers) {
    let (home, session) = archived(client, &[PUBLIC]);
    let path = disk::write(client.memory(&session), SECRET);
    home.ok(&["sync"]);
    assert!(home.archive_holds(SECRET));
    home.ok(&["forget", "--yes", path.to_str().unwrap()]);
    assert_no_secret(&home);
    home.ok(&["sync"]);
    assert_no_secret(&home);
    assert_eq!(shown(&home, &session.id), turns(&[PUBLIC]));
}

fn only_side_files_are_left(client: &dyn InFile) {
    let home = Home::new();
    let session = client.start(&home, &home.path.join("shop"), &["carts"]);
    let mut files = client.leave_side_files(&session, SECRET);
    // Only the transcript says whose one of Claude Code's plans is.
    files.retain(|path| !path.to_str().unwrap().contains(&session.id));
    files.extend(client.transcript(&session));
    files.iter().for_each(|path| fs::remove_file(path).unwrap());
    home.ok(&["sync"]);
    assert!(home.archive_holds(SECRET));
    home.ok(&["forget", "--yes", &session.id]);
    home.ok(&["sync"]);
    assert_no_secret(&home);
}
