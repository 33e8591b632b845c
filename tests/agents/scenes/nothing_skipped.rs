//! All that goes with a session is archived, and comes back with it.

use std::fs;

use super::{PUBLIC, archived, assert_restores};
use crate::client::{Client, Delegates, InFile, Remembers, Session, prompt, turns};
use crate::clients::{Claude, OpenCode, disk};
use crate::harness::Home;

scenes!(with_side_files: side_files);
scenes!(delegating: subagents, subagent_outlives_a_mended_parent);
scenes!([claude gemini]: each_project_gets_its_own_memory);
scenes!([opencode2]: images);
scenes!([opencode2 opencode1]: one_session_in_two_databases);
scenes!([claude]: two_transcripts_of_one_name);

fn side_files(client: &dyn Client) {
    let (home, session) = archived(client, &["carts"]);
    let files = client.leave_side_files(&session, PUBLIC);
    let read = || files.iter().map(|path| fs::read_to_string(path).ok()).collect::<Vec<_>>();
    let (contents, whole) = (read(), client.resumed(&session));
    assert!(!contents.is_empty());
    home.ok(&["sync"]);
    fs::remove_dir_all(&session.root).unwrap();
    assert_restores(client, &home, &session, &[], &whole);
    assert_eq!(read(), contents);
}

fn subagents(client: &dyn Delegates) {
    let (home, session) = archived(client, &["carts"]);
    let child = client.delegate(&session, &session.cwd, "reviews");
    home.ok(&["sync"]);
    fs::remove_dir_all(&session.root).unwrap();
    assert_restores(client, &home, &session, &[], &turns(&["carts"]));
    assert_eq!(client.resumed(&child), turns(&["reviews"]));
}

/// To replace a session, OpenCode 2 must delete it, and its children go with it.
fn subagent_outlives_a_mended_parent(client: &dyn Delegates) {
    let (home, session) = archived(client, &["carts", "taxes"]);
    let child = client.delegate(&session, &session.cwd, "not yet archived");
    client.cut(&session, &prompt("taxes"));
    assert_restores(client, &home, &session, &["--force"], &turns(&["carts", "taxes"]));
    assert_eq!(client.resumed(&child), turns(&["not yet archived"]));
}

/// Gemini CLI gives both projects the same folder, one after the other.
fn each_project_gets_its_own_memory(client: &dyn Remembers) {
    let home = Home::new();
    let sessions = ["acme", "rival"].map(|owner| {
        let session = client.start(&home, &home.path.join(owner).join("shop"), &[owner]);
        disk::write(client.memory(&session), owner);
        home.ok(&["sync"]);
        fs::remove_dir_all(&session.root).unwrap();
        home.ok(&["sync"]);
        (owner, session)
    });
    home.ok(&["restore", "--pruned"]);
    for (owner, session) in sessions {
        assert_eq!(client.resumed(&session), turns(&[owner]));
        assert_eq!(fs::read_to_string(client.memory(&session)).unwrap(), owner);
    }
}

fn images(client: &OpenCode) {
    let (home, session) = archived(client, &["carts"]);
    let image: Vec<u8> = (0..=255).collect();
    client.show_image(&session, "What is in this picture?", &image);
    let whole = client.resumed(&session);
    home.ok(&["sync"]);
    client.delete(&session);
    assert_restores(client, &home, &session, &[], &whole);
    assert_eq!(client.images(&session), [image]);
}

fn one_session_in_two_databases(client: &OpenCode) {
    let (home, elsewhere) = (Home::new(), Home::new());
    let stable = client.start(&home, &home.path.join("shop"), &["carts"]);
    let beta = Session { root: elsewhere.path.clone(), ..stable.clone() };
    fs::copy(stable.root.join("opencode.db"), beta.root.join("opencode.db")).unwrap();
    client.say(&stable, "taxes");
    client.say(&beta, "coupons");
    fs::copy(beta.root.join("opencode.db"), stable.root.join("opencode-beta.db")).unwrap();
    home.ok(&["sync"]);
    for topic in ["taxes", "coupons"] {
        assert_eq!(home.json(&["search", topic])[0]["session"], stable.id, "{topic}");
    }
    home.ok(&["sync"]).says("Nothing new");
}

fn two_transcripts_of_one_name(client: &Claude) {
    let home = Home::new();
    for project in ["shop", "blog"] {
        let session = client.start(&home, &home.path.join(project), &[project]);
        let path = client.transcript(&session).unwrap();
        let text = fs::read_to_string(&path).unwrap().replace(&session.id, "notes");
        fs::write(path.with_file_name("notes.jsonl"), text).unwrap();
        fs::remove_file(path).unwrap();
    }
    let files = client.files(&home);
    home.ok(&["sync"]);
    assert_eq!(home.json(&["list"]).as_array().unwrap().len(), 2);
    fs::remove_dir_all(home.path.join(client.root())).unwrap();
    home.ok(&["restore", "--pruned"]);
    assert!(client.files(&home) == files);
}
