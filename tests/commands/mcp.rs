//! `mcp`, spoken to in JSON-RPC.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::blocks::*;
use crate::handoff::framed;
use crate::harness::records::*;
use crate::harness::repository::{Repository, code};
use crate::harness::{Home, Ran};
use crate::notes::REFUSAL;
use crate::script::{Script, assert_holds};

/// The server ends by itself when this is dropped, as its stdin closes.
pub struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    pub fn start(home: &Home) -> Client {
        Client::of(home.command(&["mcp", "--stdio"]))
    }

    pub fn of(mut command: Command) -> Client {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Client { output: BufReader::new(server.stdout.take().unwrap()), server, last_id: 0 };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
                           "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(client.request("initialize", hello)["result"]["serverInfo"]["name"], "xscriptd");
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: &Value) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// The next line of stdout must be the answer.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        let answer: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(answer["id"], self.last_id);
        answer
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value, is_error: bool) -> String {
        let answer = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(answer["result"]["isError"], is_error, "{answer}");
        let text = answer["result"]["content"][0]["text"].as_str().unwrap();
        assert!(text.len() <= 20_000, "{} bytes", text.len());
        text.to_owned()
    }

    /// The framed text of every page, joined.
    #[track_caller]
    pub fn all(&mut self, tool: &str, mut arguments: Value) -> String {
        let mut whole = String::new();
        loop {
            let text = self.call(tool, arguments.clone(), false);
            whole += framed(&text);
            let Some((_, offset)) = text.lines().last().unwrap().split_once("\"offset\": ") else {
                return whole;
            };
            arguments["offset"] = json!(offset.parse::<u64>().unwrap());
        }
    }
}

#[test]
fn it_starts_with_no_archive_and_sees_later_sessions() {
    let home = Home::new();
    let mut client = Client::start(&home);
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(column(&tools, "name"), ["list", "search", "brief", "distill", "read", "why", "note"]);
    for tool in tools.as_array().unwrap() {
        assert_eq!(tool["annotations"]["readOnlyHint"], tool["name"] != "note");
    }
    assert!(client.call("list", json!({}), true).contains("archive"));
    assert!(!home.archive().exists());
    for number in 1..3 {
        keep(&home, &id(number), &claude(&id(number), 0..number));
        assert!(client.all("list", json!({})).starts_with(&id(number)));
    }
    assert!(client.call("list", json!({"limit": 1}), false).contains("newest 1 of 2"));
    assert_eq!(
        client.all("list", json!({"project": CWD, "until": "2026-03-01", "agent": null})).lines().count(),
        2
    );
    for filter in [json!({"agent": "pi"}), json!({"since": "2026-03-02"})] {
        assert_eq!(client.call("list", filter, false), "No archived session matches.");
    }
    let of_other = client.call("list", json!({"project": "other"}), false);
    assert!(
        of_other.contains("The nearest is \"shop\"") && of_other.ends_with("No archived session matches.")
    );
    assert!(client.server.wait().unwrap().success());
    assert_eq!(home.ok(&["mcp"]).stdout, "");
}

#[test]
fn every_tool_is_masked_and_a_hit_leads_to_tool_output() {
    let (s, token) = (id(1), format!("ghp_{}", noise(1, 36)));
    let prompt = format!("Reject Redis \x1b[2J {token}");
    let home = holding(&(claude_exchange(&s, 0, &prompt, "Done") + &shell(&s, 0, "make", "PELICAN")));
    let mut client = Client::start(&home);
    let of_session = ["brief", "distill", "read"].map(|tool| (tool, json!({"session": s})));
    for (tool, arguments) in
        of_session.into_iter().chain([("list", json!({})), ("search", json!({"query": "redis"}))])
    {
        let text = client.all(tool, arguments);
        assert!(text.contains("Reject Redis") && text.contains("[redacted"), "{tool}: {text}");
        assert!(!text.contains(&token) && !text.contains('\x1b'), "{tool}: {text}");
    }
    let hit = client.all("search", json!({"query": "PELI.AN", "raw": true}));
    let citation = hit.split(' ').next().unwrap();
    assert_eq!(citation, format!("{s}:4"));
    assert!(client.all("read", json!({"session": citation})).contains("[L4] tool_result\nPELICAN"));
    assert_eq!(
        client.all("read", json!({"session": s, "from": 3, "to": 3})),
        "[L3] tool_call Bash\nmake\n\n"
    );
    assert!(
        client.call("read", json!({"session": s, "from": 99}), false).contains("last event is on line 4")
    );
}

#[test]
fn pages_join_up_even_within_one_line() {
    let (s, output) = (id(1), (0..6000).map(|number| format!("é{number}€ ")).collect::<String>());
    let home = holding(&(claude(&s, 0..1) + &shell(&s, 0, "make", &output)));
    let mut client = Client::start(&home);
    assert_eq!(
        client.all("read", json!({"session": s, "from": 4})),
        format!("[L4] tool_result\n{output}\n\n")
    );
    assert!(client.call("read", json!({"session": s, "from": 4, "offset": 18}), false).contains("\né0€"));
    assert!(
        client.call("read", json!({"session": s, "offset": u64::MAX}), true).contains("leave out offset")
    );

    let turns = (0..200)
        .map(|n| claude_exchange(&id(2), n, &format!("Point {n}: {}", noise(n.into(), 9).repeat(20)), "Ok"));
    keep(&home, &id(2), &turns.collect::<String>());
    let distillate = client.all("distill", json!({"session": id(2)}));
    assert!(distillate.len() > 20_000 && (0..200).all(|n| distillate.contains(&format!("Point {n}:"))));
}

#[test]
fn citations_reach_parts_versions_and_ancestors() {
    let (home, s) = (Home::new(), id(1));
    home.write(
        format!(".claude/projects/-work-shop/{s}/subagents/agent-a1.jsonl"),
        claude_exchange(&s, 0, "Review", "Fine"),
    );
    let base = crate::scenes::rollout(&id(2), "In the parent");
    home.write(
        codex_path(&id(3)),
        continuing(&id(3), &id(2), &base) + &codex_exchange(2, "In the fork", "Ok"),
    );
    home.write(codex_path(&id(2)), base);
    keep(&home, &s, &claude_exchange(&s, 0, "First draft", "Ok"));
    keep(&home, &s, &claude(&s, 0..3));
    let mut client = Client::start(&home);
    let mut read = |session: String| client.all("read", json!({"session": session}));
    assert!(read(format!("{s}/agent-a1:1")).contains("Review"));
    assert!(read(format!("{s}@1:1")).contains("First draft"));
    let fork = read(id(3));
    let cited = fork.lines().next().unwrap().strip_suffix(" human").unwrap();
    assert!(cited.contains(&id(2)) && read(cited.into()).contains("In the parent"), "{fork}");
    assert!(!read(format!("{}:3", id(3))).contains("In the parent"));
}

#[test]
fn mistakes_are_tool_errors_and_no_path_is_read() {
    let home = holding(&claude(&id(1), 0..1));
    keep(&home, &id(2), &claude(&id(2), 0..1));
    let loose = home.write("loose.jsonl", claude_exchange(&id(3), 0, "PRIVATE", "Ok"));
    let mut client = Client::start(&home);
    for tool in ["brief", "distill", "read"] {
        for path in [loose.to_str().unwrap(), "loose.jsonl", &format!("{}/../../loose.jsonl", id(1))] {
            assert!(!client.call(tool, json!({"session": path}), true).contains("PRIVATE"));
        }
    }
    for (tool, arguments, expected) in [
        ("brief", json!({"session": "0"}), id(2).as_str()),
        ("brief", json!({"session": "x".repeat(100_000)}), "Give an id"),
        ("distill", json!({}), "session is required"),
        ("read", json!({"session": format!("{}@9", id(1))}), "versions are 1 to 1"),
        ("read", json!({"session": "0", "from": -1}), "from must be"),
        ("read", json!({"session": id(1), "from": 3, "to": 2}), "before from"),
        ("read", json!({"path": "0"}), "it takes session"),
        ("list", json!({"since": "soon"}), "not a time"),
        ("list", json!({"limit": 0}), "limit must be"),
        ("search", json!({"query": "(", "raw": true}), "unclosed"),
    ] {
        let text = client.call(tool, arguments, true);
        assert!(text.contains(expected), "{expected}: {text}");
    }
    assert_eq!(client.request("tools/call", json!({"name": "forget"}))["error"]["code"], -32602);
}

#[test]
fn replies_carry_a_lapse_while_it_lasts() {
    let home = Home::new();
    home.write(claude_path(&id(1)), claude(&id(1), 0..1));
    drop(home.daemon(&[]));
    home.write(claude_path(&id(2)), claude(&id(2), 0..1));
    let mut client = Client::start(&home);
    assert!(client.call("list", json!({}), false).contains("needs attention: The daemon has stopped"));
    home.ok(&["sync"]);
    assert!(!client.call("list", json!({}), false).contains("needs attention"));
}

#[test]
fn the_schemas_have_one_plain_type_for_each_parameter() {
    let home = Home::new();
    let tools = Client::start(&home).request("tools/list", json!({}))["result"]["tools"].take();
    let filters = "agent:string limit:integer offset:integer project:string";
    let session = "offset:integer session:string";
    let expected = [
        (format!("{filters} since:string until:string"), json!([])),
        (
            format!("{filters} query:string raw:boolean since:string until:string")
                .replace(" limit", " kind:string limit"),
            json!(["query"]),
        ),
        ("offset:integer project:string session:string since:string until:string".into(), json!([])),
        (session.into(), json!(["session"])),
        (format!("from:integer {session} to:integer"), json!(["session"])),
        ("code:string limit:integer offset:integer".into(), json!(["code"])),
    ];
    for (tool, (parameters, required)) in tools.as_array().unwrap().iter().zip(expected) {
        let schema = &tool["inputSchema"];
        let properties = schema["properties"].as_object().unwrap();
        let mut given: Vec<_> =
            properties.iter().map(|(name, it)| format!("{name}:{}", it["type"].as_str().unwrap())).collect();
        given.sort();
        assert_eq!((given.join(" "), &schema["required"]), (parameters, &required));
        assert!(properties.values().chain([tool]).all(|it| it["description"].is_string()), "{tool}");
        assert_eq!(schema["additionalProperties"], false);
    }
}

#[test]
fn filters_mean_what_they_do_on_the_command_line() {
    let home = holding(&claude(&id(1), 0..1));
    let here = home.path.join("project");
    std::fs::create_dir(&here).unwrap();
    let recent = claude(&id(2), 0..1).replace(&time(0), &jiff::Timestamp::now().to_string());
    keep(&home, &id(2), &recent.replace(CWD, here.to_str().unwrap()));
    let command = |arguments: &[&str]| {
        let mut command = home.command(arguments);
        // The first session is of 1 March in UTC, and of 28 February here.
        command.current_dir(&here).env("TZ", "HST11");
        command
    };
    let mut client = Client::of(command(&["mcp"]));
    for (name, value, number) in [
        ("since", "7d", 2),
        ("project", ".", 2),
        ("project", "~/project", 2),
        ("until", "2026-02-28", 1),
        ("since", "2026-03-01", 2),
    ] {
        let listed = client.all("list", json!({name: value}));
        assert!(listed.starts_with(&id(number)) && listed.lines().count() == 1, "{name} {value}: {listed}");
        let ran = Ran::from(command(&["list", "--json", &format!("--{name}"), value]).output().unwrap());
        assert_eq!(column(&ran.json(), "id"), [id(number)], "{name} {value}");
    }
}

#[test]
fn the_pages_of_a_fork_go_on_from_each_of_its_files() {
    let home = Home::new();
    let turns = |minutes: std::ops::Range<u32>| -> String {
        minutes.map(|minute| codex_exchange(minute, &format!("Point {minute};"), &noise(1, 3000))).collect()
    };
    let base = codex_head(&id(1), json!({})) + &turns(0..20);
    home.write(codex_path(&id(2)), continuing(&id(2), &id(1), &base) + &turns(20..40));
    home.write(codex_path(&id(1)), base);
    home.ok(&["sync"]);
    let text = Client::start(&home).all("read", json!({"session": id(2)}));
    let points: Vec<u32> =
        text.split("Point ").skip(1).map(|rest| rest.split(';').next().unwrap().parse().unwrap()).collect();
    assert_eq!(points, Vec::from_iter(0..40));
    assert_eq!(text.matches(&noise(1, 3000)).count(), 40);
}

#[test]
#[cfg(target_os = "linux")]
fn a_late_page_of_a_long_transcript_does_not_read_what_comes_before() {
    let s = id(1);
    let turn =
        |minute| claude(&s, minute..minute + 1) + &shell(&s, minute, "make", &noise(minute.into(), 100_000));
    let home = holding(&(0..400).map(turn).collect::<String>());
    let stored: usize = crate::harness::tree(&home.archive().join("store")).values().map(Vec::len).sum();
    let mut client = Client::start(&home);
    let page = client.call("read", json!({"session": s, "from": 1596}), false);
    let offset: u64 = page.rsplit_once("\"offset\": ").unwrap().1.parse().unwrap();
    let counters = format!("/proc/{}/io", client.server.id());
    let bytes_read =
        || crate::scenes::text(&counters).split_whitespace().nth(1).unwrap().parse::<usize>().unwrap();
    let before = bytes_read();
    let next = client.call("read", json!({"session": s, "offset": offset}), false);
    assert!(next.contains(&noise(398, 100_000)[20_000..21_000]) && next.contains("only `distill` marks"));
    assert!(bytes_read() - before < stored / 2, "{} of {stored}", bytes_read() - before);
}

#[test]
fn a_model_asks_about_the_project_and_its_code_and_about_no_other_file() {
    let home = Home::new();
    let shop = Repository::new(&home, "shop");
    let script = Script::new(1).within(&shop.top).human("Make carts survive a restart of the server.");
    let script = script.run("docker compose up", &format!("{REFUSAL}No Redis cluster."), true);
    script.replace("cart.rs", "", &code("cart")).reply("Saved.").save(&home);
    shop.commit(60, "Keep carts", &[("cart.rs", &code("cart"))]);
    home.ok(&["sync"]);
    let outside = home.write("private.rs", code("cart"));

    let mut command = home.command(&["mcp"]);
    command.current_dir(&shop.top);
    let mut client = Client::of(command);
    assert_holds(&client.all("brief", json!({})), &["Make carts survive"]);
    assert_holds(&client.all("search", json!({"query": "redis", "kind": "rejected"})), &["Redis cluster"]);
    for code in ["cart.rs:2", "HEAD"] {
        assert_holds(&client.all("why", json!({"code": code})), &["Make carts survive", "Redis cluster"]);
    }
    for code in [outside.to_str().unwrap(), "../private.rs"] {
        assert_holds(&client.call("why", json!({"code": code}), true), &["it is not in"]);
    }
}
