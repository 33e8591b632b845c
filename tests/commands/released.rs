//! What a program written against a release relies on: flags, JSON fields and MCP parameters.
//!
//! `tests/frozen/interface-VERSION.txt` lists them, as that release's own binary reported them.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

use regex::Regex;
use serde_json::{Value, json};

use crate::frozen::{BRIEFED, FORMAT_1, thawed_in_place};
use crate::harness::Home;
use crate::harness::records::{claude, claude_path, id};
use crate::mcp::Client;

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen");
/// Only the daemon gave it, and no manual or help showed it.
const HIDDEN: [&str; 1] = ["usage xscriptd connect --take-notes"];
/// `ID` is a session with a kept brief, and `RUN` one with a tool call.
const PRINTING_JSON: [&str; 14] = [
    "status --json",
    "list --all --json",
    "versions ID --json",
    "show RUN --tools --json",
    "search redis --json",
    "search --raw redis --json",
    "stats --json",
    "remote list --json",
    "trace RUN --results",
    "compare --a RUN --b ID --any ls --json",
    "distill ID --json",
    "distill RUN --json",
    "brief ID --json",
    "brief --project /work/shop --json",
];

/// The completions name every command and flag that is not hidden, in a form that is easy to read.
fn flags(home: &Home) -> BTreeSet<String> {
    let script = home.ok(&["completions", "bash"]).stdout;
    let command = Regex::new(r#"(?m)^ +(xscriptd[\w-]*)\)\n +opts="([^"]*)""#).unwrap();
    let mut lines = BTreeSet::new();
    for found in command.captures_iter(&script) {
        let name = found[1].replace("__subcmd__", " ").replace("__", " ");
        let words = found[2].split(' ').filter(|word| !word.contains(['<', '[']));
        if !name.contains("help") {
            lines.extend(words.map(|word| format!("usage {name} {word}")));
        }
    }
    lines
}

/// A null says nothing of the type, so a field is listed with its type and without.
fn add_fields(place: &str, value: &Value, lines: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => None,
        Value::Bool(_) => Some("boolean"),
        Value::Number(_) => Some("number"),
        Value::String(_) => Some("string"),
        Value::Array(items) => {
            items.iter().for_each(|item| add_fields(&format!("{place}[]"), item, lines));
            Some("array")
        }
        Value::Object(fields) => {
            // Other keys are data, such as the values that `compare` counts.
            let is_name = |key: &str| key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
            for (name, field) in fields.iter().filter(|(key, _)| is_name(key)) {
                add_fields(&format!("{place}.{name}"), field, lines);
            }
            Some("object")
        }
    };
    lines.insert(place.to_owned());
    lines.extend(kind.map(|kind| format!("{place}: {kind}")));
}

fn json_fields(home: &Home, run: &str) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for command in PRINTING_JSON {
        let words = command.replace("ID", BRIEFED).replace("RUN", run);
        let ran = home.run(&words.split(' ').collect::<Vec<_>>());
        assert!(!ran.stdout.is_empty(), "{command}: {ran:?}");
        for value in serde_json::Deserializer::from_str(&ran.stdout).into_iter::<Value>() {
            add_fields(&format!("json {command} $"), &value.unwrap(), &mut lines);
        }
    }
    lines
}

fn mcp_parameters(home: &Home) -> BTreeSet<String> {
    let answer = Client::start(home).request("tools/list", json!({}));
    let mut lines = BTreeSet::new();
    for tool in answer["result"]["tools"].as_array().unwrap() {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        lines.insert(format!("mcp {name}"));
        let parameters = schema["properties"].as_object().into_iter().flatten();
        lines.extend(parameters.map(|(parameter, _)| format!("mcp {name} takes {parameter}")));
        let required = schema["required"].as_array().into_iter().flatten();
        lines
            .extend(required.map(|parameter| format!("mcp {name} requires {}", parameter.as_str().unwrap())));
    }
    lines
}

fn interface() -> BTreeSet<String> {
    let (home, run) = (thawed_in_place(FORMAT_1), id(9));
    home.write(claude_path(&run), claude(&run, 0..1) + &crate::blocks::shell(&run, 1, "ls", "a.txt"));
    home.ok(&["remote", "add", "disk", "remote", "--identity", "identity.txt"]);
    home.ok(&["sync"]);
    [flags(&home), json_fields(&home, &run), mcp_parameters(&home)].into_iter().flatten().collect()
}

#[test]
fn nothing_that_was_released_has_gone() {
    let current = interface();
    let mut files: Vec<_> = fs::read_dir(FROZEN).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    assert!(!files.is_empty());
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        let released: BTreeSet<&str> = text.lines().collect();
        let gone: Vec<_> = released
            .iter()
            .filter(|line| !HIDDEN.contains(line))
            .filter(|line| !line.contains(" requires ") && !current.contains(**line))
            .collect();
        assert!(gone.is_empty(), "gone since {}: {gone:#?}", file.display());

        let is_newly_required = |line: &&String| {
            line.split_once(" requires ")
                .is_some_and(|(tool, _)| released.contains(tool) && !released.contains(line.as_str()))
        };
        let required: Vec<_> = current.iter().filter(is_newly_required).collect();
        assert!(required.is_empty(), "required since {}: {required:#?}", file.display());
    }
}

#[test]
#[ignore = "run once for each release"]
fn freeze_the_interface() {
    let version = Home::new().ok(&["--version"]).stdout.replace("xscriptd", "");
    let lines = interface();
    let mut file = fs::File::create_new(format!("{FROZEN}/interface-{}.txt", version.trim())).unwrap();
    for line in lines {
        writeln!(file, "{line}").unwrap();
    }
}
