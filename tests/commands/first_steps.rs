//! What a new user meets, and how the program behaves in a terminal or a pipe.

use std::process::Stdio;

use crate::harness::records::*;
use crate::harness::{Home, Ran, tree};
use crate::scenes::archived;

#[test]
fn with_no_command_it_says_what_to_do_next() {
    let home = Home::new();
    home.ok(&[]).says("xscriptd install");
    assert!(tree(&home.path).is_empty());
    archived().0.ok(&[]).says("xscriptd status");
}

#[test]
fn help_is_grouped_fits_a_narrow_terminal_and_becomes_man_pages() {
    let home = Home::new();
    let help = Ran::from(home.command(&["--help"]).env("COLUMNS", "60").output().unwrap())
        .says("Bring back:\n  list");
    assert!(help.stdout.lines().all(|line| line.chars().count() <= 60), "{}", help.stdout);
    home.ok(&["restore", "--help"]).says("Examples:");
    home.ok(&["manuals", "man"]);
    assert!(
        ["xscriptd.1", "xscriptd-remote-add.1"].iter().all(|page| home.path.join("man").join(page).exists())
    );
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (home, session, _) = archived();
    let call = crate::blocks::shell(&session, 1, "ls", "");
    home.write(claude_path(&session), claude(&session, 0..2) + &call);
    home.ok(&["sync"]);
    let commands = "--help, status, list, search Question, stats, completions bash, show ID, cat ID, versions ID, \
                    export ID, distill ID, brief ID, handoff ID, trace ID, compare --a ID --any ls, verify, remote list --json";
    for command in commands.replace("ID", &session).split(", ") {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let words: Vec<_> = command.split_whitespace().collect();
        let ran = Ran::from(home.command(&words).stdout(writer).stderr(Stdio::piped()).output().unwrap());
        assert!(ran.code == Some(0) && !ran.stderr.contains("pipe"), "{command}: {ran:?}");
    }
}

#[test]
fn status_fits_a_narrow_terminal() {
    let (home, ..) = archived();
    let status =
        Ran::from(home.command(&["status"]).env("COLUMNS", "44").output().unwrap()).says("stored in");
    let report = status.stdout.lines().filter(|line| !line.contains("xscriptd "));
    assert!(report.map(|line| line.chars().count()).max() <= Some(44), "{}", status.stdout);
}

#[test]
fn the_error_of_a_remote_is_wrapped_and_its_path_stays_whole() {
    let (home, ..) = archived();
    home.ok(&["remote", "add", "disk", "backup"]);
    let folder = home.path.join("backup");
    std::fs::remove_dir_all(&folder).unwrap();
    home.run(&["push"]).says("there is no remote");
    let status = Ran::from(home.command(&["status"]).env("COLUMNS", "80").output().unwrap()).expect(3);
    let status = status.says("there is no remote").says(folder.to_str().unwrap());
    let fits = |line: &str| line.chars().count() <= 80 || !line.trim().contains(' ');
    assert!(status.stdout.lines().all(fits), "{}", status.stdout);
}

#[test]
fn short_help_has_the_everyday_commands_and_long_help_all() {
    let home = Home::new();
    let short = home.ok(&["-h"]).says("  restore ").says("xscriptd --help").stdout;
    assert!(!short.contains("reindex") && short.lines().count() < 40, "{short}");
    home.ok(&["--help"]).says("  reindex ");
}

#[test]
fn every_help_reads_well_at_eighty_columns() {
    let home = Home::new();
    let help = |command: &str, flag: &str, columns: &str| {
        let words: Vec<&str> = command.split_whitespace().chain([flag]).collect();
        Ran::from(home.command(&words).env("COLUMNS", columns).output().unwrap()).expect(0).stdout
    };
    // Only the description of an option or an argument may take more than one line.
    let other_paragraphs = |text: &str| -> Vec<String> {
        let is_options =
            |paragraph: &str| paragraph.contains("\n      --") || paragraph.starts_with("Arguments:");
        let paragraphs = text.split("\n\n").filter(|it| it.starts_with("Example") || !is_options(it));
        paragraphs.filter(|it| !it.starts_with(' ')).map(str::to_owned).collect()
    };
    home.ok(&["manuals", "man"]);
    let pages = tree(&home.path.join("man")).into_keys();
    let commands: Vec<String> = pages
        .map(|page| page.file_stem().unwrap().to_str().unwrap().replace("xscriptd", "").replace('-', " "))
        .collect();
    assert!(commands.iter().any(|command| command == " note add"));
    for command in &commands {
        for flag in ["-h", "--help"] {
            let text = help(command, flag, "80");
            // clap leaves spaces where a description is missing.
            let is_fine = |line: &str| line.chars().count() <= 80 && !line.trim_start().ends_with(' ');
            assert!(text.lines().all(is_fine), "{command} {flag}:\n{text}");
            assert_eq!(other_paragraphs(&text), other_paragraphs(&help(command, flag, "110")));
        }
    }
}

#[test]
fn nothing_is_wider_than_eighty_columns() {
    let home = Home::new();
    let long =
        "Work out why the nightly export of the invoices stops halfway through the second batch of the month";
    for session in [id(1), id(2)] {
        let transcript = claude_exchange(&session, 0, long, "It is the lock.");
        home.write(claude_path(&session), transcript + &crate::blocks::shell(&session, 1, "ls", ""));
    }
    let remote = format!("remote add disk {}", "a-folder-with-a-long-name/".repeat(4));
    home.ok(&["sync"]);
    home.ok(&remote.split(' ').collect::<Vec<_>>());
    let printed = |command: &str| {
        let words = command.replace("ID", &id(1));
        let mut command = home.command(&words.split(' ').collect::<Vec<_>>());
        Ran::from(command.env("COLUMNS", "80").output().unwrap()).stdout
    };
    for command in ["-h", "--help", "list", "versions ID", "stats", "search nightly", "remote list"] {
        let text = printed(command);
        assert!(
            !text.is_empty() && text.lines().all(|line| line.chars().count() <= 80),
            "{command}:\n{text}"
        );
    }
    let list = printed("list");
    assert!(list.contains("PROJECT") && list.contains("Work out why") && !list.contains("STATE"), "{list}");
}
