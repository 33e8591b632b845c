//! What the person does on purpose is no loss.

use super::{archived, assert_restores, assert_state, shown};
use crate::client::{Client, InFile, Moves, Runs, Session, Undoes, prompt, turns};
use crate::clients::{Gemini, OpenCode, disk};
use crate::harness::Home;
use crate::harness::repository::{Repository, code};
use crate::route::{Route, Way};

scenes!(undoing: undone, undone_twice, undone_and_then_cut, undone_on_another_machine);
scenes!(undoing: an_undo_is_noted, why_passes_over_an_undo);
scenes!([gemini_json]: a_rewind_is_noted_in_every_version, why_passes_over_a_rewound_document);
scenes!(in_rows: undone_with_no_prompt_yet);
scenes!([gemini_json]: document_rewound, document_rewound_and_typed_into, document_rewound_and_then_cut);
scenes!([gemini_json]: document_torn_while_it_is_written);
scenes!(moving: moved);

/// The live branch is what counts, and the turns about MongoDB can still be found.
#[track_caller]
fn assert_is_no_loss(client: &dyn Client, home: &Home, session: &Session, live: &[&str]) {
    assert_eq!(client.resumed(session), turns(live));
    assert_eq!(home.listed(&session.id)["state"], "present", "before a scan");
    home.ok(&["sync"]);
    assert_eq!(home.listed(&session.id)["state"], "present", "after a scan");
    assert_eq!(shown(home, &session.id), turns(live));
    assert_eq!(home.json(&["search", "mongodb"])[0]["session"], session.id);
    home.ok(&["restore", &session.id, "--force"]);
    assert_eq!(client.resumed(session), turns(live), "restore took the undo back");
    client.delete(session);
    assert_restores(client, home, session, &[], &turns(live));
}

fn undone(client: &dyn Undoes) {
    let (home, session) = archived(client, &["carts", "mongodb"]);
    client.undo(&session, "sqlite");
    assert_is_no_loss(client, &home, &session, &["carts", "sqlite"]);
}

/// Notes each prompt as a decision.
const MODEL: &str = r#"is_prompt { sub(/^ +/, ""); printf "{\"kind\": \"decided\", \"text\": \"%s\", \"evidence\": [{\"line\": %s, \"quote\": \"%s\"}]}\n", $0, line, $0 }
{ is_prompt = /^- \[L[0-9]+\].*Human/; line = substr($2, 3, length($2) - 3) }"#;

fn have_notes_taken(home: &Home, session: &Session) {
    home.configure(&format!(
        "[models.awk]\ncommand = ['/usr/bin/awk', '-f', {:?}]",
        home.write("model.awk", MODEL)
    ));
    home.ok(&["brief", &session.id, "--model", "awk"]);
}

fn an_undo_is_noted(client: &dyn Undoes) {
    let (home, session) = archived(client, &["carts", "mongodb"]);
    let first = home.note_id("intent", "carts");
    home.ok(&["note", "drop", &first]);
    have_notes_taken(&home, &session);
    client.undo(&session, "sqlite");
    home.ok(&["sync"]);
    assert_eq!(home.note("decided", "mongodb")["state"], "superseded");
    assert_eq!(home.note("decided", "carts")["state"], "holds");
    let stop = home.note(
        "rejected",
        &format!("Took back “{}”, and said next: “{}”", prompt("mongodb"), prompt("sqlite")),
    );
    home.ok(&["show", stop["citation"].as_str().unwrap()]).says("mongodb");
    assert_eq!(home.json(&["search", "--kind", "intent"])[0]["snippet"], format!("“{}”", prompt("sqlite")));
    assert_eq!(home.json(&["search", "--kind", "intent"]).as_array().unwrap().len(), 1);

    client.delete(&session);
    assert_restores(client, &home, &session, &[], &turns(&["carts", "sqlite"]));
    client.say(&session, "taxes");
    home.ok(&["sync"]);
    assert_eq!(home.note("intent", "carts")["state"], "dropped");
}

/// The model has read the second of two versions that have the turn about MongoDB.
fn a_rewind_is_noted_in_every_version(client: &Gemini) {
    let (home, session) = archived(client, &["carts", "mongodb"]);
    client.say(&session, "indexes");
    home.ok(&["sync"]);
    have_notes_taken(&home, &session);
    client.rewind(&session, &prompt("mongodb"));
    home.ok(&["sync"]);
    assert_eq!(home.note("decided", "indexes")["state"], "superseded");
    assert_eq!(home.note("decided", "mongodb")["state"], "superseded");
    assert_eq!(home.note("decided", "carts")["state"], "holds");
}

/// Both attempts write the cart, and only the one that `undo` takes back writes the driver.
fn assert_why_passes_over(client: &dyn Runs, undo: impl Fn(&Home, &Session)) {
    let home = Home::new();
    let shop = Repository::new(&home, "shop");
    let session = client.start(&home, &home.path.join("shop"), &["carts", "mongodb"]);
    let write = |name: &str| {
        client.run(&session, &format!("cat > src/{name}.rs <<'EOF'\n{}EOF", code(name)), "");
        home.write(format!("shop/src/{name}.rs"), code(name));
        home.ok(&["sync"]);
    };
    write("cart");
    write("driver");
    undo(&home, &session);
    write("cart");
    let reasons = shop.json(&["why", "src/cart.rs"]);
    assert_eq!(reasons[0]["request"], prompt("sqlite"));
    assert_eq!(reasons[0]["reason"]["text"], prompt("sqlite"));
    assert_eq!(shop.json(&["why", "src/driver.rs"])[0]["request"], prompt("mongodb"));
}

fn why_passes_over_an_undo(client: &(impl Undoes + Runs)) {
    assert_why_passes_over(client, |_, session| client.undo(session, "sqlite"));
}

fn why_passes_over_a_rewound_document(client: &Gemini) {
    assert_why_passes_over(client, |home, session| {
        client.rewind(session, &prompt("mongodb"));
        home.ok(&["sync"]);
        client.say(session, "sqlite");
    });
}

fn undone_twice(client: &dyn Undoes) {
    let (home, session) = archived(client, &["carts", "redis"]);
    client.undo(&session, "mongodb");
    home.ok(&["sync"]);
    client.undo(&session, "sqlite");
    assert_is_no_loss(client, &home, &session, &["carts", "sqlite"]);
}

fn undone_with_no_prompt_yet(client: &OpenCode) {
    let (home, session) = archived(client, &["carts", "mongodb", "indexes"]);
    client.revert(&session, &prompt("mongodb"));
    assert_is_no_loss(client, &home, &session, &["carts"]);
}

fn document_rewound(client: &Gemini) {
    let (home, session) = archived(client, &["carts", "mongodb"]);
    client.say(&session, "indexes");
    home.ok(&["sync"]);
    client.rewind(&session, &prompt("mongodb"));
    assert_is_no_loss(client, &home, &session, &["carts"]);
}

fn document_rewound_and_typed_into(client: &Gemini) {
    let (home, session) = archived(client, &["carts", "mongodb", "indexes"]);
    client.rewind(&session, &prompt("mongodb"));
    home.ok(&["sync"]);
    client.say(&session, "sqlite");
    assert_is_no_loss(client, &home, &session, &["carts", "sqlite"]);
}

fn document_rewound_and_then_cut(client: &Gemini) {
    let (home, session) = archived(client, &["carts", "mongodb", "indexes"]);
    client.rewind(&session, &prompt("mongodb"));
    home.ok(&["sync"]);
    client.say(&session, "sqlite");
    home.ok(&["sync"]);
    client.cut(&session, &prompt("sqlite"));
    assert_state(&home, &session, "shrunk");
    assert_restores(client, &home, &session, &["--force"], &turns(&["carts", "sqlite"]));
}

/// It has a later time and fewer turns, as after a rewind.
fn document_torn_while_it_is_written(client: &Gemini) {
    let (home, session) = archived(client, &["carts", "taxes"]);
    client.say(&session, "coupons");
    disk::cut_at(&client.transcript(&session).unwrap(), &prompt("taxes"));
    assert_state(&home, &session, "shrunk");
    home.ok(&["sync"]);
    assert_state(&home, &session, "shrunk");
    assert_restores(client, &home, &session, &["--force"], &turns(&["carts", "taxes"]));
}

/// An earlier undo excuses no later loss.
fn undone_and_then_cut(client: &dyn Undoes) {
    let (home, session) = archived(client, &["carts", "mongodb"]);
    client.undo(&session, "sqlite");
    client.say(&session, "taxes");
    home.ok(&["sync"]);
    client.cut(&session, &prompt("taxes"));
    assert_state(&home, &session, "shrunk");
    assert_restores(client, &home, &session, &["--force"], &turns(&["carts", "sqlite", "taxes"]));
}

/// That this machine still has the undone branch does not make it the live one.
fn undone_on_another_machine(client: &dyn Undoes) {
    let route = Route::new(Way::Pull);
    let session = client.start(route.source(), &route.source().path.join("shop"), &["carts", "mongodb"]);
    route.bring();
    client.undo(&session, "sqlite");
    route.source().ok(&["sync"]);
    route.home.run(&["restore", &session.id]);
    route.bring();
    assert_eq!(shown(&route.home, &session.id), turns(&["carts", "sqlite"]));
}

fn moved(client: &dyn Moves) {
    let (home, mut session) = archived(client, &["carts"]);
    client.move_to(&mut session, &home.path.join("store"));
    client.say(&session, "taxes");
    home.ok(&["sync"]);
    assert_state(&home, &session, "present");
    client.delete(&session);
    assert_restores(client, &home, &session, &[], &turns(&["carts", "taxes"]));
}
