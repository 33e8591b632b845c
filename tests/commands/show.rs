//! `show`, and following citations with it.

use std::process::Stdio;

use serde_json::json;

use crate::blocks::*;
use crate::harness::records::*;
use crate::harness::{Home, Ran};
use crate::scenes::rollout;

/// Follows the best hit for `word`, which must lead to the line that has it. Returns the citation.
#[track_caller]
fn follow(home: &Home, word: &str) -> String {
    let hit = home.json(&["search", word])[0].clone();
    let citation = hit["citation"].as_str().unwrap();
    let shown = home.json(&["show", citation]);
    let cited = shown.as_array().unwrap().iter().find(|it| it["citation"] == citation).unwrap();
    assert!(cited["text"].as_str().unwrap().contains(word), "{cited}");
    let printed = home.ok(&["search", word]).stdout;
    home.ok(&["show", printed.split_whitespace().next().unwrap()]).says(word);
    citation.to_owned()
}

#[test]
fn a_pruned_session_is_shown_with_its_calls_folded() {
    let s = id(1);
    let home = holding(&(claude(&s, 0..1) + &shell(&s, 0, "ls -l", "ledger.txt")));
    assert!(!home.ok(&["show", &s]).says("Question 0").says("ls -l").stdout.contains("ledger.txt"));
    home.ok(&["show", &s, "--tools"]).says("ledger.txt");
    assert_eq!(column(&home.json(&["show", &s]), "role"), ["human", "assistant", "tool_call", "tool_result"]);
    assert_eq!(column(&home.json(&["show", &s, "--lines", "2-3"]), "text"), ["Answer 0", "ls -l"]);
    home.ok(&["show", &s, "--lines", "18446744073709551615"]).says("No events");
    home.ok(&["show", &format!("{s}:18446744073709551615")]).says("No events");
    home.run(&["show", &s, "--lines", "3-2"]).expect(2);
    for wrong in ["@0", "@9", "/é", "é", "/../x"] {
        home.run(&["show", &format!("{s}{wrong}")]).expect(1);
    }
}

#[test]
fn citations_lead_to_subagents_and_earlier_versions() {
    let (home, s) = (Home::new(), id(1));
    let task = call(&s, 0, "Agent", json!({"prompt": "Look"}), "Looked", json!({"agentId": "a1b2"}));
    let agent = claude_exchange(&s, 0, "Look", "I saw a walrus")
        .replace(r#""cwd":"#, r#""isSidechain":true,"agentId":"a1b2","cwd":"#);
    home.write(format!(".claude/projects/-work-shop/{s}/subagents/agent-a1b2.jsonl"), agent);
    keep(&home, &s, &claude_exchange(&s, 0, "Use a pelican", "No"));
    keep(&home, &s, &(claude(&s, 0..1) + &task + &claude_exchange(&s, 1, "Use a heron", "Yes")));
    assert_eq!(follow(&home, "heron"), format!("{s}:5"));
    assert_eq!(follow(&home, "pelican"), format!("{s}@1:1"));
    assert_eq!(follow(&home, "walrus"), format!("{s}/agent-a1b2:2"));
    let shown = home.ok(&["show", &s, "--subagents"]).stdout;
    assert!(shown.find("walrus").unwrap() < shown.find("heron").unwrap(), "{shown}");
}

#[test]
fn a_codex_fork_reads_through_its_ancestors() {
    let (home, [a, b, c]) = (Home::new(), [1, 2, 3].map(id));
    let first = rollout(&a, "First");
    let second = continuing(&b, &a, &first) + &codex_exchange(2, "Second", "Done");
    home.write(codex_path(&a), first + &codex_exchange(9, "Later", "Done"));
    home.write(codex_path(&c), continuing(&c, &b, &second) + &codex_exchange(3, "Third", "Done"));
    home.write(codex_path(&b), second);
    home.ok(&["sync"]);
    assert_eq!(
        column(&home.json(&["show", &c]), "text"),
        ["First", "Done", "Second", "Done", "Third", "Done"]
    );
    assert_eq!(column(&home.json(&["show", &c, "--lines", "1-"]), "text"), ["Third", "Done"]);
    home.ok(&["show", &c]).says(&format!("inherited from {a}"));
}

#[test]
fn what_a_codex_thread_edited_away_is_marked_and_can_be_cited() {
    let (home, a) = (Home::new(), id(1));
    let kept = rollout(&a, "First");
    let edited = continuing(&a, &a, &kept) + &codex_exchange(3, "Use a heron", "Done");
    home.write(codex_path(&format!("{a}_{}", id(2))), edited);
    home.write(codex_path(&a), kept + &codex_exchange(2, "Use a pelican", "Done"));
    home.ok(&["sync"]);
    let shown = home.json(&["show", &a]);
    let marks: Vec<bool> = shown.as_array().unwrap().iter().map(|it| it["abandoned"] == true).collect();
    assert_eq!(marks, [false, false, true, true, false, false]);
    assert!(follow(&home, "pelican").starts_with(&format!("{a}/")));
    assert!(!follow(&home, "heron").contains('/'));
}

#[test]
fn a_rewound_branch_is_kept_and_marked() {
    let s = id(1);
    let again = claude(&s, 2..3).replace(&format!("{s}-assistant-1"), &format!("{s}-assistant-0"));
    let shown = holding(&(claude(&s, 0..2) + &again)).ok(&["show", &s]).stdout;
    let places = ["Answer 0", "── abandoned", "Question 1", "end of the abandoned", "Question 2"];
    assert!(places.map(|text| shown.find(text).unwrap()).is_sorted(), "{shown}");
}

#[test]
fn files_that_are_not_archived_are_read_with_a_bom_and_crlf() {
    let (home, s) = (Home::new(), id(1));
    for transcript in [claude_exchange(&s, 0, "Hello", "Done"), rollout(&s, "Hello"), pi(&s, "Hello", "Done")]
    {
        home.write("copy.jsonl", format!("\u{feff}{}", transcript.replace('\n', "\r\n")));
        assert_eq!(column(&home.json(&["show", "copy.jsonl"]), "text"), ["Hello", "Done"]);
        home.ok(&["export", "./copy.jsonl"]).says("> Hello");
    }
    assert!(!home.archive().exists());
    home.write("junk.jsonl", b"\xff\0{");
    home.run(&["show", "junk.jsonl"]).expect(1).says("no records");
}

#[test]
fn no_output_can_drive_the_terminal() {
    let (s, evil) = (id(1), "evil\u{1b}]0;x\u{7}\u{9b}2J\r\u{202e}é");
    let quoted = json!(evil).to_string();
    let transcript =
        claude_exchange(&s, 0, evil, evil) + &call(&s, 0, evil, json!({evil: evil}), evil, json!({}));
    let fields = [r#""main""#, r#""claude-test""#, r#""/work/shop""#, r#""2.1.0""#];
    let home = holding(&fields.iter().fold(transcript, |text, field| text.replace(field, &quoted)));
    let commands = "show S|show S --full|show S --json|search evil|search evil --json|search --raw evil|\
                    search --raw evil --json|stats --by project|stats --by model|stats --by model --json|\
                    export S|export S --format html|export S --format json|show evil";
    for command in commands.split('|') {
        let Ran { stdout, stderr, .. } =
            home.run(&command.replace('S', &s).split(' ').collect::<Vec<_>>()).says("evil");
        let printed = stdout + &stderr;
        assert!(!printed.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}']), "{command}: {printed:?}");
    }
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let s = id(1);
    let home = holding(&claude_exchange(&s, 0, "Hello", &"many words\n".repeat(20_000)));
    for arguments in [&["show", &s][..], &["show", &s, "--json"], &["export", &s]] {
        let mut child =
            home.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).expect(0).stderr, "");
    }
}
