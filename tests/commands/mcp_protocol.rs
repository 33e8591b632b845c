//! What JSON-RPC and JSON Schema allow a client of `mcp` to send.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::Home;
use crate::harness::records::*;

struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
    _home: Home,
}

impl Client {
    fn start() -> Client {
        let home = Home::new();
        (1..3).for_each(|number| _ = home.write(claude_path(&id(number)), claude(&id(number), 0..1)));
        home.ok(&["sync"]);
        let mut server = home.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Client { server, lines, _home: home };
        let hello = json!({"protocolVersion": "2025-03-26", "capabilities": {},
                           "clientInfo": {"name": "test", "version": "1"}});
        client.ask(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}));
        client.send(&json!([{"jsonrpc": "2.0", "method": "notifications/initialized"}]));
        client
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, message: &Value) -> Value {
        self.send(message);
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }
}

fn ping(id: impl Into<Value>) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": "ping"})
}

fn list(id: u64, limit: f64) -> Value {
    let params = json!({"name": "list", "arguments": {"limit": limit}});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

#[test]
fn a_whole_number_may_have_a_decimal_point() {
    let mut client = Client::start();
    assert!(client.ask(&list(1, 1.0)).to_string().contains("newest 1 of 2"));
    for (id, limit) in [(2, 1.5), (3, -1.0), (4, 1e30)] {
        assert!(client.ask(&list(id, limit)).to_string().contains("must be a whole number"), "{limit}");
    }
}

#[test]
fn a_batch_gets_one_line_with_an_answer_for_each_request() {
    let mut client = Client::start();
    let unknown = json!({"jsonrpc": "2.0", "id": 2, "method": "no/such"});
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"});
    let answers = client.ask(&json!([list(1, 1.0), ping("1"), notification, unknown, 7]));
    let answers = answers.as_array().unwrap();
    let answer = |id: Value| answers.iter().find(|answer| answer["id"] == id).unwrap();
    assert_eq!(answers.len(), 4);
    assert!(answer(json!(1)).to_string().contains("newest 1 of 2"));
    assert_eq!(answer(json!("1"))["result"], json!({}));
    assert_eq!(answer(json!(2))["error"]["code"], -32601);
    assert_eq!(answer(Value::Null)["error"]["code"], -32600);

    assert_eq!(client.ask(&json!([7]))[0]["error"]["code"], -32600);
    assert_eq!(client.ask(&json!([]))["error"]["code"], -32600);
    assert_eq!(client.ask(&ping(3))["id"], 3);
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn a_cancelled_request_does_not_hold_up_its_batch() {
    let mut client = Client::start();
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    let mut answer = client.ask(&json!([list(1, 1.0), cancel, ping(2)]));
    // The request may have been answered before the server saw the cancellation.
    if answer["id"] == 1 {
        answer = serde_json::from_str(&client.lines.next().unwrap().unwrap()).unwrap();
    }
    assert_eq!(answer, json!([{"jsonrpc": "2.0", "id": 2, "result": {}}]));
}
