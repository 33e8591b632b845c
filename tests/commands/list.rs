//! `list`: its fields, filters and table.

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, Ran};
use crate::scenes::*;

fn three_agents() -> Home {
    let home = Home::new();
    home.write(claude_path(&id(1)), claude(&id(1), 3000..3002));
    let fork = codex_head(&id(2), json!({"forked_from_id": id(9)})) + &codex_exchange(5, "Fix it", "Done");
    home.write(codex_path(&id(2)), fork);
    home.write(".codex/session_index.jsonl", codex_name(&id(2), "Old") + &codex_name(&id(2), "Named"));
    home.write(pi_path(&id(3)), pi(&id(3), &"日本語 ".repeat(40), "Yes").replace(CWD, "/work/shopping"));
    home.ok(&["sync"]);
    home
}

#[test]
fn every_field_is_recorded() {
    let home = three_agents();
    let expected = [
        json!({"id": id(1), "agent": "claude", "state": "present", "title": "Question 3000", "cwd": CWD,
               "branch": "main", "models": ["claude-test"], "client_version": "2.1.0", "started": time(3000),
               "updated": time(3001), "human_turns": 2, "assistant_turns": 2, "parent": null, "files": 1,
               "bytes": claude(&id(1), 3000..3002).len()}),
        json!({"id": id(2), "agent": "codex", "title": "Named", "cwd": CWD, "branch": "main", "models": ["gpt-test"],
               "client_version": "0.170.0", "started": time(0), "updated": time(5), "human_turns": 1,
               "assistant_turns": 1, "parent": {"id": id(9), "relation": "fork"}}),
        json!({"id": id(3), "agent": "pi", "cwd": "/work/shopping", "models": ["pi-test"], "human_turns": 1}),
    ];
    let rows = home.json(&["list"]);
    for (index, fields) in expected.iter().enumerate() {
        for (name, value) in fields.as_object().unwrap() {
            assert_eq!(&rows[index][name], value, "{name} of row {index}");
        }
    }
}

#[test]
fn filters_choose_sessions() {
    let home = three_agents();
    std::fs::remove_dir_all(home.path.join(".pi")).unwrap();
    let cases: [(&[&str], &[u32]); 9] = [
        (&["--agent", "codex"], &[2]),
        (&["--project", "/work/shop/"], &[1, 2]),
        (&["--project", "SHOPPING"], &[3]),
        (&["--since", "2026-03-02"], &[1]),
        (&["--until", "2026-03-01"], &[2, 3]),
        (&["--since", "2026-03-01 10:03"], &[1, 2]),
        (&["--since", "9000d"], &[1, 2, 3]),
        (&["--pruned"], &[3]),
        (&["--pruned", "--agent", "claude"], &[]),
    ];
    for (filters, numbers) in cases {
        assert_eq!(
            listed_ids(&home, filters),
            numbers.iter().map(|&it| id(it)).collect::<Vec<_>>(),
            "{filters:?}"
        );
    }
    home.run(&["list", "--since", "soon"]).expect(2).says("7d");
    home.run(&["list", "--agent", "cursor"]).expect(2).says("codex");
}

#[test]
fn the_table_fits_the_terminal() {
    let home = three_agents();
    for width in [1, 20, 40, 80] {
        let ran =
            Ran::from(home.command(&["list"]).env("COLUMNS", width.to_string()).output().unwrap()).expect(0);
        assert_eq!(ran.stdout.lines().count(), 4);
        assert!(ran.stdout.lines().all(|line| console::measure_text_width(line) <= width), "{}", ran.stdout);
    }
}

#[test]
fn the_table_shows_the_newest_thirty() {
    let home = Home::new();
    (1..=32).for_each(|it| drop(home.write(claude_path(&id(it)), claude(&id(it), it..it + 1))));
    home.ok(&["sync"]);
    let table = home.ok(&["list"]).says("--all").stdout;
    assert!(table.lines().count() == 31 && table.lines().nth(1).unwrap().starts_with(&id(32)[..8]));
    assert_eq!(home.ok(&["list", "--all"]).stdout.lines().count(), 33);
    assert_eq!(listed_ids(&home, &[]).len(), 32);
}

#[test]
fn no_stored_text_drives_the_terminal() {
    let (home, escape, s) = (Home::new(), "\u{1b}]0;x\u{7}\u{9b}2J\u{202e}", "odd\u{1b}[2J");
    let quoted = json!(escape).to_string();
    let transcript =
        claude_exchange(s, 0, escape, "Yes").replace(CWD, &format!("/w{}", quoted.trim_matches('"')));
    let path = home.write(format!(".claude/projects/{escape}/{s}.jsonl"), transcript);
    home.write(codex_path(&id(2)), rollout(&id(2), "Hello"));
    home.write(".codex/session_index.jsonl", codex_name(&id(2), escape));
    home.ok(&["sync"]);
    std::fs::remove_file(path).unwrap();
    let commands: [&[&str]; 8] = [
        &["list"],
        &["list", "--json"],
        &["status"],
        &["versions", "odd"],
        &["restore", "odd", "--dry-run"],
        &["restore", "odd", &id(2)],
        &["restore", "dd"],
        &["cat", escape],
    ];
    for arguments in commands {
        let ran = home.run(arguments);
        let printed = ran.stdout + &ran.stderr;
        assert!(
            !printed.is_empty() && !printed.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']),
            "{printed:?}"
        );
    }
}
