//! What a program written against a release relies on: flags, JSON fields and MCP parameters.
//!
//! `tests/frozen/interface-*.txt` list them, as each release's own binary reported them.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

use regex::Regex;
use serde_json::{Value, json};

use crate::frozen::{BRIEFED, FORMAT_1, thawed_in_place};
use crate::harness::records::{claude, claude_path, id};
use crate::harness::repository::{Repository, code};
use crate::harness::{Home, Ran, set_age};
use crate::mcp::Client;
use crate::notes::REFUSAL;
use crate::script::Script;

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
/// These run in a repository. `WORK` is the session that wrote its code.
const IN_A_REPOSITORY: [&str; 8] = [
    "list --json",
    "search --raw basket --json",
    "search herons --json",
    "search egrets --json",
    "trace WORK",
    "why cart.rs --json",
    "brief --project . --json",
    "brief --all --model script --json",
];

/// The completions name every command and flag, and the values of a flag, in a form that is easy to read.
fn flags(home: &Home) -> BTreeSet<String> {
    let script = home.ok(&["completions", "bash"]).stdout;
    let command = Regex::new(r#"(?m)^ +(xscriptd[\w-]*)\)\n +opts="([^"]*)"((?s).*?)esac"#).unwrap();
    let choice = Regex::new(r#"(--[\w-]+)\)\n +COMPREPLY=\(\$\(compgen -W "([^"]*)""#).unwrap();
    let mut lines = BTreeSet::new();
    for found in command.captures_iter(&script) {
        let name = found[1].replace("__subcmd__", " ").replace("__", " ");
        let words = found[2].split(' ').filter(|word| !word.contains(['<', '[']));
        if !name.contains("help") {
            lines.extend(words.map(|word| format!("usage {name} {word}")));
        }
        for flag in choice.captures_iter(&found[3]) {
            lines.extend(flag[2].split(' ').map(|value| format!("usage {name} {} {value}", &flag[1])));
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

fn json_fields(commands: &[&str], run: impl Fn(&[&str]) -> Ran) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for command in commands {
        let words = command.replace("ID", BRIEFED).replace("RUN", &id(9)).replace("WORK", &id(1));
        let ran = run(&words.split(' ').collect::<Vec<_>>());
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

/// The fields that only git, a fork, a subagent, a second version, a model or a certain kind of call brings out.
fn rarer_fields() -> BTreeSet<String> {
    let home = Home::new();
    home.configure(&home.script_model());
    let shop = Repository::new(&home, "shop");
    shop.commit(0, "Begin", &[]);
    let start = |number: u32| Script::new(number).within(&shop.top);
    let mut work = start(1).human("Make carts survive a restart of the server.");
    for (tool, input) in [
        ("Read", json!({"file_path": "README.md"})),
        ("Grep", json!({"pattern": "basket", "path": "."})),
        ("WebSearch", json!({"query": "carts"})),
        ("WebFetch", json!({"url": "https://example.com"})),
        ("ExitPlanMode", json!({"plan": "Keep them in a table."})),
        ("Task", json!({"prompt": "Count the birds."})),
    ] {
        work = work.call(tool, input, "One basket.", false);
    }
    let work = work.run("docker compose up", &format!("{REFUSAL}No Redis cluster."), true);
    let work =
        work.replace("cart.rs", "", &code("cart")).replace("lost.rs", "", &code("lost")).reply("Done.");
    let subagent = work.save(&home).with_extension("").join("subagents/agent-a1.jsonl");
    home.write(subagent, start(5).human("Count the birds.").reply("Three herons.").transcript());
    home.write(
        claude_path(&id(2)),
        crate::blocks::copied(&work.transcript(), &id(1), &id(2)) + &claude(&id(2), 0..1),
    );
    start(3).human("Count the egrets.").reply("Two.").save(&home);
    home.ok(&["sync"]);
    start(3).human("Count the storks.").reply("Four.").human("And now?").reply("Five.").save(&home);
    home.ok(&["sync"]);
    shop.commit(3 * 24 * 60, "Add carts", &[("cart.rs", &code("cart"))]);
    json_fields(&IN_A_REPOSITORY, |arguments| shop.run(arguments))
}

fn interface() -> BTreeSet<String> {
    let (home, run) = (thawed_in_place(FORMAT_1), id(9));
    home.write(claude_path(&run), claude(&run, 0..1) + &crate::blocks::shell(&run, 1, "ls", "a.txt"));
    home.ok(&["remote", "add", "disk", "remote", "--identity", "identity.txt"]);
    home.ok(&["sync"]);
    let fields = json_fields(&PRINTING_JSON, |arguments| home.run(arguments));
    [flags(&home), fields, rarer_fields(), mcp_parameters(&home)].into_iter().flatten().collect()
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
fn the_released_settings_and_exit_statuses_keep_their_meaning() {
    let home = Home::new();
    home.configure(
        r#"exclude = ["~/clients/private"]
           machine = "laptop"
           reserve_mb = 1
           roots.claude = ["~/containers/*/.claude"]
           briefs = { model = "local", per_day = 10, quiet_minutes = 60, projects = ["~/src"] }
           models.local = { command = ["false"], max_input_bytes = 120000, env = { NAME = "value" } }
           alerts = { command = ["true"], enabled = true }"#,
    );
    set_age(&home.write(format!("containers/one/{}", claude_path(&id(1))), claude(&id(1), 0..1)), 1);
    home.run(&["status"]).expect(3);
    home.ok(&["sync"]);
    assert_eq!(home.listed(&id(1))["machine"], "laptop");
    home.run(&["cat", &id(2)]).expect(1);
    home.run(&["cat"]).expect(2);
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
