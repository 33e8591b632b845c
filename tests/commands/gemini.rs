//! Gemini CLI.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::harness::records::{lines, noise, time};
use crate::harness::{Home, tree};

const ID: &str = "5e551011-0000-4000-8000-000000000001";
const NAME: &str = "session-2026-03-01T09-00-5e551011";
const SHOP: &str = "/work/shop";

fn hash() -> String {
    hex::encode(Sha256::digest(SHOP))
}

fn header() -> Value {
    json!({"sessionId": ID, "projectHash": hash(), "startTime": time(0), "lastUpdated": time(0)})
}

fn typed(id: &str, text: &str) -> Value {
    json!({"id": id, "timestamp": time(1), "type": "user", "content": [{"text": text}]})
}

fn reply(id: &str, text: &str, calls: Value) -> Value {
    let tokens = json!({"input": 10, "cached": 4, "output": 2, "thoughts": 1});
    json!({"id": id, "timestamp": time(2), "type": "gemini", "content": text, "tokens": tokens, "toolCalls": calls})
}

fn call(status: &str, response: Value) -> Value {
    let result = json!([{"functionResponse": {"id": "c", "response": response}}]);
    let args = json!({"file_path": "/work/shop/src/vat.py", "content": "RATE = 23"});
    json!([{"id": "c", "name": "write_file", "args": args, "status": status, "result": result}])
}

fn exchange() -> Vec<Value> {
    vec![typed("1", "Add VAT."), reply("2", "Added.", call("success", json!({"output": "Written."})))]
}

fn write(home: &Home, records: Vec<Value>) -> PathBuf {
    home.write(".gemini/tmp/shop/.project_root", SHOP);
    home.write(format!(".gemini/tmp/shop/chats/{NAME}.jsonl"), lines([header()].into_iter().chain(records)))
}

/// The older format. The header comes first, as the client writes it.
fn document(messages: &[Value], updated: u32) -> String {
    let mut header = header();
    header["lastUpdated"] = time(updated).into();
    let header = serde_json::to_string_pretty(&header).unwrap();
    let messages = serde_json::to_string_pretty(messages).unwrap().replace('\n', "\n  ");
    format!("{},\n  \"messages\": {messages}\n}}", header.trim_end_matches("\n}"))
}

#[test]
fn each_message_counts_once_and_what_the_client_erased_is_kept() {
    let home = Home::new();
    let denied = call("cancelled", json!({"error": "Reason: User denied execution."}));
    write(
        &home,
        vec![
            typed("1", "Add VAT."),
            reply("2", "Writing.", json!([])),
            reply("2", "Writing.", call("scheduled", json!({}))),
            reply("2", "Writing.", denied),
            json!({"$rewindTo": "2"}),
            typed("3", "Call the table herons."),
            reply("4", "Named.", json!([])),
            json!({"$rewindTo": "3"}),
            typed("5", "Use cents."),
            typed("6", "<state_snapshot>So far.</state_snapshot>"),
            reply("7", "Got it.", json!([])),
            typed("8", "Use cents."),
            json!({"$patch": {"removeIds": ["1", "5"]}}),
            typed("9", "Carry on."),
        ],
    );
    home.ok(&["sync"]);
    let expected = [
        "Add VAT.",
        "Writing.",
        "refused",
        "Call the table herons. (abandoned)",
        "Named. (abandoned)",
        "Use cents.",
        "Carry on.",
    ];
    assert_eq!(home.said(ID, &["human", "assistant", "tool_result"]), expected);
    let total = &home.json(&["stats"])["total"];
    assert_eq!(
        (&total["tool_calls"], &total["tokens"]["input"], &total["tokens"]["output"]),
        (&json!(1), &json!(12), &json!(6))
    );
}

#[test]
fn a_session_comes_back_renewed_in_the_folder_that_this_machine_gives_its_project() {
    let home = Home::new();
    let original = fs::read(write(&home, vec![typed("1", "Hello.")])).unwrap();
    home.write(format!(".gemini/tmp/shop/tool-outputs/session-{ID}/long.txt"), "long");
    home.write(".gemini/oauth_creds.json", "PELICAN");
    home.write(".gemini/settings.json", "PELICAN");
    home.ok(&["sync"]);
    assert!(!home.archive_holds("PELICAN"));
    assert_eq!(home.listed(ID)["cwd"], SHOP);
    let due = || home.json(&["status"])["roots"][3]["due_for_cleanup"].clone();
    assert_eq!(due(), 1, "its mtime is fresh, and its own date is old");

    fs::remove_dir_all(home.path.join(".gemini")).unwrap();
    home.write(".gemini/projects.json", r#"{"projects": {"/other/shop": "shop"}}"#);
    home.ok(&["restore", ID]).says("lastUpdated").says(&format!("gemini --resume {ID}"));
    let files = tree(&home.path.join(".gemini/tmp"));
    assert_eq!(files[&PathBuf::from("shop-1/.project_root")], SHOP.as_bytes());
    let appended =
        files[&PathBuf::from(format!("shop-1/chats/{NAME}.jsonl"))].strip_prefix(&original[..]).unwrap();
    assert!(serde_json::from_slice::<Value>(appended).unwrap()["$set"]["lastUpdated"].is_string());
    assert_eq!((files.len(), due()), (3, json!(0)));
    home.ok(&["restore", ID]).says("there already");
    assert_eq!(tree(&home.path.join(".gemini/tmp")), files);
}

#[test]
fn the_older_document_and_its_later_copy_are_one_session_and_one_file_comes_back() {
    let home = Home::new();
    let old = document(&exchange(), 2);
    home.write(format!(".gemini/tmp/{}/chats/{NAME}.json", hash()), &old);
    home.ok(&["sync"]);
    assert_eq!(home.listed(ID)["cwd"], SHOP, "a path that it mentions has the project's hash");
    let first = home.json(&["show", ID])[0]["line"].as_u64().unwrap();
    assert_eq!(old.lines().nth(first as usize - 1), Some("    {"));

    // The client copies it to the slug, whose cleanup would take a fresh twin along with it.
    let twin = home.write(format!(".gemini/tmp/shop/chats/{NAME}.json"), &old);
    let newer = write(&home, [exchange(), vec![typed("3", "Thanks.")]].concat());
    home.ok(&["sync"]);
    assert_eq!(home.json(&["list", "--all"]).as_array().unwrap().len(), 1);
    assert_eq!(home.json(&["stats"])["total"]["human_turns"], 2);
    home.ok(&["restore", ID]).says("twin");
    assert!(newer.exists() && !twin.exists());

    fs::remove_dir_all(home.path.join(".gemini")).unwrap();
    let versions = home.versions(ID);
    let number = versions.iter().position(|bytes| *bytes == old.as_bytes()).unwrap() + 1;
    home.ok(&["restore", ID, "--version", &number.to_string()]).says("older .json");
    let restored = fs::read_to_string(&newer).unwrap();
    let records: Vec<Value> = restored.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((&records[0]["sessionId"], &records[1..3]), (&json!(ID), &exchange()[..]));
}

#[test]
fn a_document_saved_with_a_bom_and_crlf_reads_the_same() {
    let home = Home::new();
    let saved = format!("\u{feff}{}\r\n\r\n", document(&exchange(), 2).replace('\n', "\r\n"));
    home.write(format!(".gemini/tmp/{}/chats/{NAME}.json", hash()), saved);
    home.ok(&["sync"]);
    assert_eq!(home.said(ID, &["human", "assistant", "tool_result"]), ["Add VAT.", "Added.", "ok"]);
}

#[test]
fn rewriting_the_older_document_costs_far_less_than_its_size() {
    let home = Home::new();
    let mut messages: Vec<Value> = (0..2000).map(|it| typed(&it.to_string(), &noise(it, 2000))).collect();
    let mut sync = |minute: u32| {
        messages.push(typed(&format!("new {minute}"), "One more."));
        home.write(format!(".gemini/tmp/{}/chats/{NAME}.json", hash()), document(&messages, minute));
        home.ok(&["sync"]);
        tree(&home.archive()).values().map(Vec::len).sum::<usize>()
    };
    let first = sync(3);
    let last = (4..8).map(&mut sync).last().unwrap();
    assert!(last - first < first / 5, "{first} bytes, and then {last}");
}

#[test]
fn a_path_that_the_older_document_mentions_can_exclude_it() {
    let home = Home::new();
    home.configure("exclude = ['/work']");
    home.write(format!(".gemini/tmp/{}/chats/{NAME}.json", hash()), document(&exchange(), 2));
    home.ok(&["sync"]);
    assert!(!home.archive_holds("Add VAT"));
}

#[test]
fn the_id_that_a_resume_sets_is_no_header() {
    let home = Home::new();
    let records = [exchange(), vec![json!({"$set": {"sessionId": ID}})]].concat();
    let path = write(&home, records.clone());
    home.ok(&["sync"]);
    fs::write(path, lines(records)).unwrap();
    home.ok(&["sync"]);
    assert_eq!(home.listed(ID)["state"], "shrunk");
}

#[test]
fn a_saved_chat_that_shares_only_a_prompt_outlives_forget_and_is_named() {
    let home = Home::new();
    write(&home, exchange());
    let turn = |role: &str, text: &str| json!({"role": role, "parts": [{"text": text}]});
    let chat = json!({"history": [turn("user", "Add VAT."), turn("model", "Egrets pay none.")]});
    home.write(".gemini/tmp/shop/checkpoint-other.json", chat.to_string());
    home.ok(&["sync"]);
    home.ok(&["forget", "--yes", ID]);
    assert!(home.archive_holds("Egrets pay none."));
    home.ok(&["forget", "--yes", ID]).says("checkpoint-other.json");
}
