//! The person's words are read as theirs, and nothing else is.

use super::archived;
use crate::client::{Asks, Client, Session, prompt};
use crate::harness::Home;

scenes!(all: an_option_is_picked, an_answer_is_written, a_hook_adds_to_a_prompt, a_template_is_filled_in);
scenes!(all: a_program_observes);

/// Neither a line break, nor a dash, nor a comma divides anything.
const QUESTION: &str = "Where should the queue live?\n- It holds mail.";
const OPTIONS: [&str; 3] = ["RabbitMQ broker", "Postgres table, polled", "Postgres"];
const REQUEST: &str = "Export the orders as CSV from the admin page.";

fn notes(home: &Home, session: &Session, kind: &str) -> Vec<String> {
    let brief = home.json(&["brief", &session.id]);
    let notes = brief["notes"].as_array().unwrap().iter().filter(|note| note["kind"] == kind);
    notes.map(|note| note["text"].as_str().unwrap().to_owned()).collect()
}

fn answered(client: &dyn Asks, answer: &str, others: &str) {
    let (home, session) = archived(client, &["queues"]);
    client.ask(&session, QUESTION, &OPTIONS, answer);
    home.ok(&["sync"]);
    assert_eq!(home.said(&session.id, &["human"]), [&prompt("queues"), answer]);
    let hits = home.json(&["search", "polled"]);
    assert!(hits.to_string().contains("\"human\""), "{hits}");
    let asked = "Asked “Where should the queue live? - It holds mail.”,";
    let chosen = answer.replace('\n', " ");
    assert_eq!(notes(&home, &session, "decided"), [format!("{asked} answered “{chosen}”, and not {others}")]);
    assert_eq!(notes(&home, &session, "rejected"), [""; 0]);
}

fn an_option_is_picked(client: &dyn Asks) {
    answered(client, OPTIONS[1], "“RabbitMQ broker”, “Postgres”");
}

fn an_answer_is_written(client: &dyn Asks) {
    answered(client, "A folder\nthat is polled", "“RabbitMQ broker”, “Postgres table, polled”, “Postgres”");
}

/// The session that begins with `prompt` has `REQUEST` as its one turn and its intent.
fn assert_request_is_found(client: &dyn Client, prompts: &[&str]) {
    let (home, session) = archived(client, &[]);
    prompts.iter().for_each(|prompt| client.append(&session, prompt, "It is done."));
    home.ok(&["sync"]);
    assert_eq!(home.said(&session.id, &["human"]), [REQUEST]);
    assert!(notes(&home, &session, "intent")[0].contains(REQUEST));
    home.ok(&["show", &session.id, "--full"]).says("Never stop");
}

fn a_hook_adds_to_a_prompt(client: &dyn Client) {
    let reminder = "<system-reminder>\nNever stop to ask.\n</system-reminder>";
    let prompt = format!("<hook_context>Never stop early.</hook_context>\n\n{REQUEST}\n{reminder}");
    assert_request_is_found(client, &[&prompt, reminder]);
}

fn a_template_is_filled_in(client: &dyn Client) {
    for prompt in [
        format!(
            "## User Input\n\n```text\n{REQUEST}\n```\n\nConsider it first.\n\n## Outline\n\nNever stop early."
        ),
        format!("# Plan a feature\n\nNever stop early.\n\n## User request\n\n{REQUEST}"),
        format!(
            "<instructions>\nNever stop early.\n</instructions>\n\n<user-request>\n{REQUEST}\n</user-request>"
        ),
    ] {
        assert_request_is_found(client, &[&prompt]);
    }
}

fn a_program_observes(client: &dyn Client) {
    let (home, own) = archived(client, &["vouchers"]);
    // One sign is not enough.
    client.append(&own, "You are right. Go on.", "The heron is next.");
    let observer = client.start(&home, &own.cwd, &[]);
    let quoted =
        format!("<observed_from_primary_session>{}</observed_from_primary_session>", prompt("vouchers"));
    for _ in 0..2 {
        client.append(&observer, &format!("You are an observer. {quoted}"), "A pelican is noted.");
    }
    home.ok(&["sync"]);
    assert_eq!(home.listed(&own.id)["background"], false);
    assert_eq!(home.listed(&observer.id)["background"], true);
    home.ok(&["list"]).says("background and empty sessions left out: 1");
    assert_eq!(home.json(&["search", "pelican"])[0]["session"], observer.id);
    assert_eq!(home.json(&["search", "vouchers"])[0]["session"], own.id);
    let briefed = home.json(&["brief", "--since", "2000-01-01"]);
    assert_eq!(briefed["sessions"].as_array().unwrap().len(), 1, "{briefed}");
    home.configure("[models.echo]\ncommand = ['cat']");
    home.ok(&["brief", "--model", "echo", "--all", "--dry-run"]).says("1 session");
}
