//! Claude Code's records.

use serde_json::{Value, json};
use xscript_agents::Agent::Claude;
use xscript_agents::{Action, Parent, Relation, Summary, Tokens};

use crate::reading::{Reading, jsonl};

pub fn user(content: impl Into<Value>) -> Value {
    json!({"type": "user", "sessionId": "s", "message": {"role": "user", "content": content.into()}})
}

pub fn assistant(block: Value) -> Value {
    json!({"type": "assistant", "message": {"id": "m", "model": "opus", "content": [block]}})
}

pub fn reply(text: &str) -> Value {
    assistant(json!({"type": "text", "text": text}))
}

pub fn call(name: &str, input: Value) -> Value {
    assistant(json!({"type": "tool_use", "id": "t", "name": name, "input": input}))
}

pub fn result(content: impl Into<Value>, is_error: bool) -> Value {
    user(
        json!([{"type": "tool_result", "tool_use_id": "t", "content": content.into(), "is_error": is_error}]),
    )
}

pub fn with(mut record: Value, fields: Value) -> Value {
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record
}

fn at(second: u32, record: Value) -> Value {
    with(record, json!({"timestamp": format!("2026-03-01T10:00:{second:02}Z")}))
}

pub fn session() -> Vec<Value> {
    let refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user \
                   said:\nKeep the kiln.\n\nNote: The user's next message may contain a correction.";
    let queued = |mode: &str, prompt: &str| json!({"type": "attachment", "attachment": {"type": "queued_command", "commandMode": mode, "prompt": prompt}});
    vec![
        json!({"type": "queue-operation", "content": "Glaze the pots."}),
        at(1, with(user("Glaze the pots."), json!({"uuid": "u1", "cwd": "/pottery", "gitBranch": "main"}))),
        at(2, assistant(json!({"type": "thinking", "thinking": "Which glaze?"}))),
        at(
            3,
            with(
                call("Bash", json!({"command": "rm kiln"})),
                json!({"cwd": "/pottery/shed", "slug": "blue-pot"}),
            ),
        ),
        at(4, result(refusal, true)),
        queued("prompt", "Blue, please."),
        queued("task-notification", "<task-notification>done</task-notification>"),
        with(
            result("Answered", false),
            json!({"toolUseResult": {"questions": [], "answers": {"Matt?": "Gloss"}}}),
        ),
        user(
            "<command-message>fire</command-message>\n<command-name>/fire</command-name>\n<command-args>slowly</command-args>",
        ),
        with(user("Base directory for this skill: /skills/fire"), json!({"isMeta": true})),
        user("<bash-input>ls</bash-input>"),
        user("<bash-stdout>pot</bash-stdout>"),
        user(
            json!([{"type": "image", "source": {"data": "AAAA"}}, {"type": "text", "text": "Like this é😀"}]),
        ),
        user("[Request interrupted by user]"),
        with(user("Summary."), json!({"isCompactSummary": true})),
        at(5, with(reply("Glazed."), json!({"version": "2.1.0", "gitBranch": "glaze"}))),
        at(9, json!({"type": "system", "subtype": "turn_duration"})),
        json!({"type": "never-heard-of"}),
    ]
}

#[test]
fn finds_the_persons_words_wherever_they_hide() {
    assert_eq!(
        Reading::of(Claude, &session()).outline(),
        [
            "2 Prompt: Glaze the pots.",
            "3 thinking: Which glaze?",
            "4 call Bash",
            "5 Refused",
            "5 Refusal: Keep the kiln.",
            "6 Queued: Blue, please.",
            "7 <task-notification>",
            "8 Ok",
            "8 Answer: Gloss",
            "9 Command: /fire slowly",
            "10 <skill>",
            "11 Shell: ls",
            "12 <bash-stdout>",
            "13 Prompt: Like this é😀\n[image]",
            "14 <interrupt>",
            "15 <compaction>",
            "16 assistant: Glazed.",
        ]
    );
}

#[test]
fn summarises_a_session() {
    let expected = Summary {
        title: Some("Glaze the pots.".into()),
        cwd: Some("/pottery".into()),
        last_cwd: Some("/pottery/shed".into()),
        branch: Some("glaze".into()),
        models: vec!["opus".into()],
        client_version: Some("2.1.0".into()),
        started: "2026-03-01T10:00:01Z".parse().ok(),
        last_turn: "2026-03-01T10:00:05Z".parse().ok(),
        human_turns: 7,
        assistant_turns: 1,
        tool_calls: 1,
        lineage: Some("u1".into()),
        links: vec!["plans/blue-pot.md".into()],
        unknown_records: 1,
        ..Summary::default()
    };
    assert_eq!(Reading::of(Claude, &session()).summary, expected);
}

#[test]
fn the_head_ends_at_the_folder() {
    let head = Summary::of_head(Claude, &jsonl(&session())[..]).unwrap();
    assert_eq!((head.cwd.as_deref(), head.tool_calls), (Some("/pottery"), 0));
    assert_eq!(Summary::of_head(Claude, std::io::repeat(b'x')).unwrap().cwd, None);
}

#[test]
fn peels_the_clients_tags_but_not_the_persons() {
    let records = [
        user("<system-reminder>a</system-reminder>\nTrim it.\n<system-reminder>b</system-reminder>"),
        user("<my_spec>round</my_spec> Build this."),
        with(user("<build-watcher>red</build-watcher>"), json!({"origin": {"kind": "human"}})),
        with(user("Wake up."), json!({"origin": {"kind": "scheduler"}})),
    ];
    assert_eq!(
        Reading::of(Claude, &records).outline(),
        [
            "1 <system-reminder>",
            "1 <system-reminder>",
            "1 Prompt: Trim it.",
            "2 Prompt: <my_spec>round</my_spec> Build this.",
            "3 <build-watcher>",
            "4 <scheduler>",
        ]
    );
}

#[test]
fn output_that_quotes_a_refusal_is_not_the_person() {
    let records = [result("grep: the user said: hello", true), result("User rejected tool use", false)];
    assert_eq!(Reading::of(Claude, &records).outline(), ["1 Error", "2 Ok"]);
}

#[test]
fn a_stub_has_titles_but_no_turn() {
    let stub = [
        at(1, json!({"type": "custom-title", "customTitle": "pots"})),
        json!({"type": "ai-title", "aiTitle": "Glazing"}),
        json!({"type": "summary", "summary": "Another session", "leafUuid": "elsewhere"}),
        at(2, with(user(""), json!({"cwd": "/old", "slug": "../../secret"}))),
        json!({"type": "relocated", "relocatedCwd": "/new"}),
    ];
    let reading = Reading::of(Claude, &stub);
    let Summary { given_title, title, cwd, last_turn, links, .. } = reading.summary;
    assert_eq!([given_title, title, cwd].map(Option::unwrap), ["pots", "Glazing", "/new"]);
    assert_eq!((last_turn, links, reading.events), (None, vec![], vec![]));
}

#[test]
fn a_title_is_not_cut_inside_a_word() {
    let title = |prompt: String| Reading::of(Claude, &[user(prompt)]).summary.title.unwrap();
    assert_eq!(title(format!("Use\n\tthis key-{}", "x".repeat(600))), "Use this");
    assert_eq!(title(format!("Use -----BEGIN KEY----- {}", "abc ".repeat(200))), "Use");
    assert_eq!(title("壺".repeat(600)), "壺".repeat(500));
}

#[test]
fn names_the_parent_of_forks_and_subagents() {
    let parent = |id: &str, relation| Some(Parent { id: id.into(), relation });
    let of = |fields| Reading::of(Claude, &[with(user("Go."), fields)]);
    assert_eq!(of(json!({"forkedFrom": {"sessionId": "p"}})).summary.parent, parent("p", Relation::Fork));
    assert_eq!(of(json!({"requestSessionId": "p"})).summary.parent, parent("p", Relation::Fork));
    assert_eq!(of(json!({"requestSessionId": "s"})).summary.parent, None);

    let subagent = of(json!({"isSidechain": true, "agentId": "a"}));
    assert_eq!(subagent.outline(), ["1 <task>"]);
    assert_eq!(subagent.summary.parent, parent("s", Relation::Subagent));
    let launch = with(result("Launched", false), json!({"toolUseResult": {"agentId": "a"}}));
    assert_eq!(Reading::of(Claude, &[launch]).subagents(), ["a"]);
}

#[test]
fn the_blocks_of_a_response_share_one_key() {
    let block = |output: u64| {
        let usage = json!({"input_tokens": 1, "cache_creation_input_tokens": 2, "cache_read_input_tokens": 3, "output_tokens": output});
        json!({"type": "assistant", "message": {"id": "m1", "content": [], "usage": usage}})
    };
    let usage = |output| ("m1".to_owned(), Tokens { input: 1, cache_write: 2, cache_read: 3, output });
    assert_eq!(Reading::of(Claude, &[block(1), block(9), block(9)]).usage(), [usage(1), usage(9)]);
}

pub fn replayed() -> Vec<Value> {
    let link =
        |uuid: &str, parent: Option<&str>, record| with(record, json!({"uuid": uuid, "parentUuid": parent}));
    vec![
        link("a", None, at(1, user("Go."))),
        link("b", Some("a"), at(2, reply("Gone."))),
        link("c", None, at(1, user("Go."))),
        link("d", Some("c"), at(2, reply("Gone."))),
        link("e", Some("d"), at(7, user("Go."))),
    ]
}

#[test]
fn a_conversation_written_again_on_resuming_appears_once() {
    assert_eq!(
        Reading::of(Claude, &replayed()).outline(),
        ["1 Prompt: Go.", "2 assistant: Gone.", "5 Prompt: Go."]
    );
}

#[test]
fn calls_have_common_actions() {
    let records = [
        call("Edit", json!({"file_path": "/a"})),
        call("Grep", json!({"pattern": "clay"})),
        call("WebFetch", json!({"url": "https://example.com"})),
        call(
            "TodoWrite",
            json!({"todos": [{"content": "Wedge", "status": "completed"}, {"content": "Throw"}]}),
        ),
        call("AskUserQuestion", json!({"questions": [{"question": "Matt?", "options": [{"label": "Yes"}]}]})),
        call("Agent", json!({"prompt": "Sweep"})),
        call("mcp__kiln__fire", json!({})),
    ];
    assert_eq!(
        Reading::of(Claude, &records).actions(),
        [
            Action::Edit { paths: vec!["/a".into()] },
            Action::Search { pattern: "clay".into(), path: None },
            Action::Fetch { url: "https://example.com".into() },
            Action::Plan { text: "- [x] Wedge\n- [ ] Throw".into() },
            Action::Question { text: "Matt?\n- Yes".into() },
            Action::Subagent { task: "Sweep".into() },
            Action::Other,
        ]
    );
}

#[test]
fn a_digest_depends_on_role_and_words_and_never_changes() {
    let digests = Reading::of(Claude, &[user("Go."), reply("Go."), user("Stop.")]).digests();
    assert_eq!(digests[0], 0x6c91_cfe6_88a9_37aa);
    assert!(digests[0] != digests[1] && digests[0] != digests[2]);
}

#[test]
fn what_the_client_marks_as_typed_is_not_judged_by_its_looks() {
    let typed = |text: &str| with(user(text), json!({"promptSource": "typed"}));
    let records = [
        typed("<my-button>Buy</my-button>"),
        typed("Stop hook feedback: is too noisy"),
        typed("<error-message>Refused</error-message> Why?"),
        user("One\n<system-reminder>a</system-reminder>\ntwo\n<system-reminder>b</system-reminder>"),
        result("Permission to use Bash with command echo the user said: drop it has been denied.", true),
    ];
    assert_eq!(
        Reading::of(Claude, &records).outline(),
        [
            "1 Prompt: <my-button>Buy</my-button>",
            "2 Prompt: Stop hook feedback: is too noisy",
            "3 Prompt: <error-message>Refused</error-message> Why?",
            "4 <system-reminder>",
            "4 Prompt: One\n<system-reminder>a</system-reminder>\ntwo",
            "5 Refused",
        ]
    );
}
