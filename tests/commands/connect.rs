//! `connect`, with a script for the client, and the note at the start of a session.

use std::os::unix::fs::PermissionsExt;

use crate::handoff::framed;
use crate::harness::records::noise;
use crate::harness::{Home, tree};
use crate::script::{Script, assert_holds};

#[test]
fn it_uses_the_clients_own_commands_and_leaves_nothing_behind() {
    let home = Home::new();
    home.run(&["connect", "claude"]).expect(1).says("not on PATH");
    home.run(&["connect", "pi"]).expect(1).says("claude");
    let client = home.write("bin/claude", "#!/bin/sh\necho \"$*\" >>\"$HOME/calls\"");
    std::fs::set_permissions(client, std::fs::Permissions::from_mode(0o755)).unwrap();
    home.ok(&["connect", "claude"]).says("--remove");
    let calls = std::fs::read_to_string(home.path.join("calls")).unwrap();
    assert_holds(&calls, &["mcp add --scope user xscriptd -- /", "plugin install xscriptd@xscriptd"]);
    home.ok(&["connect", "claude", "--remove"]).says("no longer");
    assert_eq!(
        tree(&home.path).into_keys().collect::<Vec<_>>(),
        ["bin/claude", "calls"].map(std::path::PathBuf::from)
    );
}

#[test]
fn a_failure_is_told_in_the_clients_words_and_leaves_it_unconnected() {
    let home = Home::new();
    let script = "#!/bin/sh\necho 'Warning: slow' >&2\necho 'config.toml:3: bad key' >&2\nexit 1";
    let client = home.write("bin/codex", script);
    std::fs::set_permissions(client, std::fs::Permissions::from_mode(0o755)).unwrap();
    home.run(&["connect", "codex"]).expect(1).says("config.toml:3: bad key");
    home.ok(&["connect", "codex", "--remove"]).says("was not connected");
}

#[test]
fn the_note_is_short_fenced_and_never_fails() {
    let home = Home::new();
    let note = || home.ok(&["connect", "claude", "--note"]).stdout;
    assert_eq!(note(), "");
    for number in 1..=9 {
        let words = |seed: u64| {
            (0..30).map(|word| noise(u64::from(number) * 100 + seed + word, 7)).collect::<Vec<_>>().join(" ")
        };
        let script =
            Script::new(number).within(&home.path).human(&format!("Build part {number}")).reply("Built.");
        script.save(&home);
        home.ok(&["sync"]);
        home.ok(&["note", "add", "rejected", &format!("No @redis \u{1b}[2J {}.", words(0))]);
    }
    let printed = note();
    assert!(printed.len() <= 2000 && !printed.contains('\u{1b}') && !printed.contains(" @"), "{printed}");
    assert_holds(
        framed(&printed),
        &["Build part 9", "## Rejected", "Left out for lack of room: 5 of “Rejected”"],
    );

    home.configure("reserve_mb = 4000000000");
    let printed = note();
    assert!(printed.len() <= 2000 && printed.starts_with("Tell the user"), "{printed}");
    home.configure("not = [toml");
    assert_eq!(note(), "");
}

#[test]
fn an_entry_in_opencodes_settings_is_left_as_the_person_has_made_it() {
    let home = Home::new();
    let client = home.write("bin/opencode", "#!/bin/sh\nshift 5; printf '%s\\n' \"$@\" >>\"$HOME/added\"");
    std::fs::set_permissions(client, std::fs::Permissions::from_mode(0o755)).unwrap();
    let added = || std::fs::read_to_string(home.path.join("added")).unwrap();
    home.ok(&["connect", "opencode"]);
    let first = added();
    let entry = serde_json::json!({"command": first.lines().collect::<Vec<_>>(), "enabled": false});
    home.write(
        ".config/opencode/opencode.jsonc",
        format!("// Mine\n{{\"mcp\": {{\"xscriptd\": {entry:#}}}}}"),
    );
    home.ok(&["connect", "opencode"]);
    assert_eq!(added(), first);
}
