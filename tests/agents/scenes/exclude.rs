//! Nothing of an excluded project reaches the archive by any way, and everything else does.

use std::fs;
use std::path::PathBuf;

use super::{PUBLIC, SECRET, assert_no_secret, shown};
use crate::client::{Client, Delegates, Moves, Remembers, Session, prompt, turns};
use crate::clients::{Gemini, disk};
use crate::harness::Home;
use crate::route::{Route, Way};

scenes!(with_project: project(Way: captured = Capture, imported = Import, pulled = Pull));
scenes!(with_path: folders_and_worktrees);
scenes!(moving: moved_in(Way: captured = Capture, imported = Import, pulled = Pull));
scenes!(moving: moved_in_after_a_scan_and_out_again, status_names_one_that_passed_through);
scenes!(moving: side_files_stay_out_once_the_transcript_is_restored);
// Claude Code's subagents go with their parent.
scenes!([codex codex_legacy pi opencode2 opencode1 opencode_storage]: subagent_stays_out_once_its_parent_is_gone);
scenes!(delegating: subagents(Way: captured = Capture, imported = Import, pulled = Pull));
scenes!(delegating_elsewhere: subagents_in_another_folder(Way: captured = Capture, imported = Import, pulled = Pull));
scenes!([claude codex codex_legacy opencode2 opencode1 opencode_storage]: subagent_moves_in);
scenes!(with_project: excluded_later, restore_replaces_nothing_that_it_cannot_keep, advice_spares_the_other_machine);
scenes!([claude gemini]: memory, memory_excluded_later);
scenes!([gemini_json]: subfolder_known_only_to_a_newer_client);

const PROBLEM: &str = "excluded_but_archived";

/// A route whose archive excludes the project that is given with it.
fn excluding(way: Way) -> (Route, PathBuf) {
    let route = Route::new(way);
    let project = route.source().path.join("client");
    route.home.exclude(&[&project]);
    (route, project)
}

/// A session in a project whose name only begins like the excluded one's.
fn start_public(client: &dyn Client, home: &Home) -> Session {
    client.start(home, &home.path.join("client-two"), &[PUBLIC])
}

/// Each kind of secret has a word of its own, so that a failure says which got in.
fn say_secrets(client: &dyn Client, session: &Session, whose: &str) {
    client.say(session, &format!("{SECRET}{whose}turn"));
    client.leave_side_files(session, &format!("{SECRET}{whose}file"));
}

#[track_caller]
fn assert_status_names(home: &Home, session: &Session, not: &Session) {
    let problem = home.problem(PROBLEM).to_string();
    assert!(problem.contains(&session.id[..8]) && !problem.contains(&not.id[..8]), "{problem}");
}

fn project(client: &dyn Client, way: Way) {
    let (route, project) = excluding(way);
    let public = start_public(client, route.source());
    let public_files = client.leave_side_files(&public, PUBLIC);
    let private = client.start(route.source(), &project, &[SECRET]);
    client.leave_side_files(&private, &format!("{SECRET}file"));
    client.leave_copies(&private);
    route.bring();
    assert_no_secret(&route.home);
    assert_eq!(shown(&route.home, &public.id)[..2], turns(&[PUBLIC]));
    assert!(route.home.archive_holds(&fs::read_to_string(public_files.last().unwrap()).unwrap()));

    say_secrets(client, &private, "later");
    route.bring();
    assert_no_secret(&route.home);

    route.home.exclude(&[]);
    route.bring();
    assert_eq!(route.home.archive_lacks(SECRET, &["", "file", "laterturn", "laterfile"]), [""; 0]);
}

fn folders_and_worktrees(client: &dyn Client) {
    let (route, _) = excluding(Way::Capture);
    let home = &route.home;
    let public = start_public(client, home);
    for (whose, folder) in [
        ("below", "client/api"),
        ("inside", "client/.claude/worktrees/fix"),
        ("beside", "client.worktrees/fix"),
        ("codex", ".codex/worktrees/a1b2/client"),
    ] {
        say_secrets(client, &client.start(home, &home.path.join(folder), &["carts"]), whose);
    }
    route.bring();
    assert_no_secret(home);
    assert_eq!(shown(home, &public.id), turns(&[PUBLIC]));
}

fn moved_in(client: &dyn Moves, way: Way) {
    let (route, project) = excluding(way);
    start_public(client, route.source());
    let mut session = client.start(route.source(), &route.source().path.join("shop"), &["carts"]);
    client.move_to(&mut session, &project);
    say_secrets(client, &session, "");
    client.leave_copies(&session);
    route.bring();
    assert_no_secret(&route.home);
    assert!(route.home.archive_holds(PUBLIC));
}

fn moved_in_after_a_scan_and_out_again(client: &dyn Moves) {
    let (route, project) = excluding(Way::Capture);
    let mut session = start_public(client, &route.home);
    let began = session.cwd.clone();
    route.bring();
    client.move_to(&mut session, &project);
    say_secrets(client, &session, "inside");
    route.bring();
    assert_no_secret(&route.home);

    client.move_to(&mut session, &began);
    say_secrets(client, &session, "after");
    route.bring();
    assert_no_secret(&route.home);
    assert_eq!(shown(&route.home, &session.id), turns(&[PUBLIC]));
    route.home.problem("partly_excluded");

    route.home.exclude(&[]);
    route.bring();
    assert_eq!(route.home.archive_lacks(SECRET, &["insideturn", "afterturn", "afterfile"]), [""; 0]);
}

fn side_files_stay_out_once_the_transcript_is_restored(client: &dyn Moves) {
    let (route, project) = excluding(Way::Capture);
    let mut session = start_public(client, &route.home);
    route.bring();
    client.move_to(&mut session, &project);
    say_secrets(client, &session, "");
    route.bring();
    client.delete(&session);
    route.home.ok(&["restore", &session.id]);
    client.leave_side_files(&session, SECRET);
    route.bring();
    assert_no_secret(&route.home);
}

fn subagent_stays_out_once_its_parent_is_gone(client: &dyn Delegates) {
    let (route, project) = excluding(Way::Capture);
    let public = start_public(client, &route.home);
    let private = client.start(&route.home, &project, &[SECRET]);
    let child = client.delegate(&private, &public.cwd, SECRET);
    route.bring();
    client.delete(&private);
    client.delegate(&child, &public.cwd, SECRET);
    route.bring();
    assert_no_secret(&route.home);
}

fn subagents(client: &dyn Delegates, way: Way) {
    let (route, project) = excluding(way);
    let public = start_public(client, route.source());
    client.delegate(&public, &public.cwd, "reviews");
    let private = client.start(route.source(), &project, &[SECRET]);
    for whose in ["same", "later"] {
        say_secrets(client, &client.delegate(&private, &project, SECRET), whose);
        route.bring();
        assert_no_secret(&route.home);
    }
    assert!(route.home.archive_holds(&prompt("reviews")));
}

fn subagents_in_another_folder(client: &dyn Delegates, way: Way) {
    let (route, project) = excluding(way);
    let public = start_public(client, route.source());
    let private = client.start(route.source(), &project, &[SECRET]);
    for when in ["same", "later"] {
        say_secrets(client, &client.delegate(&private, &public.cwd, "reviews"), &format!("{when}outward"));
        say_secrets(client, &client.delegate(&public, &project, "reviews"), &format!("{when}inward"));
        route.bring();
        assert_no_secret(&route.home);
    }
    assert_eq!(shown(&route.home, &public.id), turns(&[PUBLIC]));
}

fn subagent_moves_in(client: &(impl Delegates + Moves)) {
    let (route, project) = excluding(Way::Capture);
    let session = start_public(client, &route.home);
    route.bring();
    let mut child = client.delegate(&session, &session.cwd, "reviews");
    client.move_to(&mut child, &project);
    say_secrets(client, &child, "");
    route.bring();
    assert_no_secret(&route.home);
}

fn memory(client: &dyn Remembers) {
    let (route, project) = excluding(Way::Capture);
    disk::write(client.memory(&start_public(client, &route.home)), "Egrets are white.");
    disk::write(client.memory(&client.start(&route.home, &project, &[SECRET])), SECRET);
    route.bring();
    assert_no_secret(&route.home);
    assert!(route.home.archive_holds("Egrets are white."));
}

fn memory_excluded_later(client: &dyn Remembers) {
    let home = Home::new();
    let session = client.start(&home, &home.path.join("client/api"), &["carts"]);
    disk::write(client.memory(&session), PUBLIC);
    home.ok(&["sync"]);
    home.exclude(&[&home.path.join("client")]);
    disk::write(client.memory(&session), SECRET);
    home.ok(&["sync"]).says("Nothing new");
    assert_no_secret(&home);
}

fn subfolder_known_only_to_a_newer_client(client: &Gemini) {
    let (route, project) = excluding(Way::Capture);
    client.upgrade(&client.start(&route.home, &project.join("api"), &[SECRET]));
    route.bring();
    assert_no_secret(&route.home);
}

fn excluded_later(client: &dyn Client) {
    let home = Home::new();
    let public = start_public(client, &home);
    let private = client.start(&home, &home.path.join("client"), &["carts"]);
    home.ok(&["sync"]);
    home.exclude(&[&private.cwd]);
    say_secrets(client, &private, "");
    home.ok(&["sync"]).says("Nothing new");
    assert_no_secret(&home);
    assert_status_names(&home, &private, &public);
}

fn status_names_one_that_passed_through(client: &dyn Moves) {
    let home = Home::new();
    let public = start_public(client, &home);
    let mut session = client.start(&home, &home.path.join("shop"), &["carts"]);
    for folder in ["client", "shop"] {
        client.move_to(&mut session, &home.path.join(folder));
        client.say(&session, &format!("the {folder}"));
        home.ok(&["sync"]);
    }
    home.exclude(&[&home.path.join("client")]);
    assert_status_names(&home, &session, &public);
}

/// The newer turns are neither archived nor destroyed.
fn restore_replaces_nothing_that_it_cannot_keep(client: &dyn Client) {
    let home = Home::new();
    let session = client.start(&home, &home.path.join("client"), &["carts", "taxes", "coupons"]);
    home.ok(&["sync"]);
    home.exclude(&[&session.cwd]);
    client.cut(&session, &prompt("taxes"));
    client.say(&session, SECRET);
    let files = client.files(&home);
    home.run(&["restore", &session.id, "--force"]).expect(1).says("exclu");
    assert!(client.files(&home) == files);
    assert_no_secret(&home);
}

/// A `forget` here would spread, and erase the only copy of the machine that the session came from.
fn advice_spares_the_other_machine(client: &dyn Client) {
    let route = Route::new(Way::Pull);
    let public = start_public(client, route.source());
    let private = client.start(route.source(), &route.source().path.join("client"), &[SECRET]);
    route.bring();
    route.home.exclude(&[&private.cwd]);
    assert_status_names(&route.home, &private, &public);
    let problem = route.home.problem(PROBLEM);
    assert!(!problem["fix"].as_str().unwrap().starts_with("xscriptd forget"), "{problem}");
}
