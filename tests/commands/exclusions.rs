//! Nothing of an excluded project is archived, and everything else is.

use crate::harness::Home;
use crate::harness::records::*;
use crate::scenes::*;

/// A Claude Code session in `cwd` with each kind of file that goes with one. Every file holds `mark`.
fn claude_project(home: &Home, number: u32, cwd: &str, mark: &str) {
    let (s, folder) = (id(number), cwd.replace(|it: char| !it.is_ascii_alphanumeric(), "-"));
    let transcript = with_plan(&claude_exchange(&s, 0, mark, "Yes"), &s).replace(CWD, cwd);
    home.write(format!(".claude/projects/{folder}/{s}.jsonl"), transcript);
    for path in [
        format!("projects/{folder}/{s}/tool-results/a.txt"),
        format!("projects/{folder}/memory/{number}.md"),
        format!("file-history/{s}/a@v1"),
        format!("todos/{s}-agent-{s}.json"),
        format!("plans/{s}.md"),
    ] {
        home.write(format!(".claude/{path}"), mark);
    }
}

#[test]
fn claude_projects_are_left_out_with_all_their_files() {
    let home = Home::new();
    home.configure("exclude = [\"/work/shop\"]");
    claude_project(&home, 1, "/work/shop", "private");
    claude_project(&home, 2, "/work/shop/api", "private");
    claude_project(&home, 3, "/work/shop-two", "public");
    claude_project(&home, 4, "/work/shopping", "public");
    home.write(claude_path(&id(5)), claude_exchange(&id(5), 0, "private", "Yes").replace(CWD, "/began/here"));
    home.ok(&["sync"]).says("Archived 12 files");
    home.ok(&["import", ".claude"]).says("Left out");
    assert_eq!(listed_ids(&home, &[]), [id(3), id(4)]);
    assert!(!home.archive_holds("private"));
    home.ok(&["status"]).says("2 sessions are archived: all that are not excluded").says("3 more excluded");
}

#[test]
fn an_archive_that_exclusions_leave_empty_names_them() {
    let home = Home::new();
    assert!(!home.ok(&["list"]).stderr.contains("exclude"));
    home.configure("exclude = [\"/work\"]");
    claude_project(&home, 1, "/work/shop", "private");
    home.ok(&["sync"]).says("0 sessions").says("under `exclude` in ~/");
    home.ok(&["list"]).says("Nothing is archived").says("under `exclude` in ~/");
}

#[test]
fn a_project_whose_folder_name_is_the_same_is_kept() {
    let home = Home::new();
    home.configure("exclude = [\"/work/秘密\"]");
    claude_project(&home, 1, "/work/秘密", "private");
    claude_project(&home, 2, "/work/商店", "public");
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &[]), [id(2)]);
    assert!(!home.archive_holds("private"));
}

#[test]
fn a_compressed_rollout_and_its_threads_name_are_left_out() {
    let home = Home::new();
    home.configure("exclude = [\"/work/shop\"]");
    home.write(".codex/session_index.jsonl", codex_name(&id(1), "private") + &codex_name(&id(2), "Named"));
    home.write(
        codex_path(&id(1)) + ".zst",
        zstd::encode_all(rollout(&id(1), "private").as_bytes(), 3).unwrap(),
    );
    home.write(codex_path(&id(2)), rollout(&id(2), "public").replace(CWD, "/work/shop-two"));
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &[]), [id(2)]);
    assert_eq!(home.listed(&id(2))["title"], "Named");
    assert!(!home.archive_holds("private"));
}

#[test]
fn the_recorded_folder_counts_in_any_spelling_and_under_any_name() {
    let home = Home::new();
    home.configure("exclude = [\"/work/Mu\u{308}ller\", \"/work/caf\u{e9}\"]");
    for (number, cwd) in [(1, "/work/M\u{fc}ller"), (2, "/work/cafe\u{301}/web")] {
        let folder = format!(".claude/projects/named-{number}");
        home.write(
            format!("{folder}/{}.jsonl", id(number)),
            claude_exchange(&id(number), 0, "Private", "Yes").replace(CWD, cwd),
        );
        home.write(format!("{folder}/{}/tool-results/a.txt", id(number)), "Private");
        home.write(format!("{folder}/memory/MEMORY.md"), "Private");
    }
    home.ok(&["sync"]);
    assert!(!home.archive_holds("Private"));

    home.configure("");
    home.ok(&["sync"]);
    assert_eq!(crate::scenes::listed_ids(&home, &["--project", "/work/Mu\u{308}ller"]), [id(1)]);
}

#[test]
fn a_session_is_archived_only_up_to_its_move_into_an_excluded_project() {
    let moved = |text: String| text.replace(CWD, "/work/client");
    let codex = codex_head(&id(1), serde_json::json!({})) + &codex_exchange(1, "Open", "Yes");
    let agents = [
        (
            claude_path(&id(1)),
            claude(&id(1), 0..1),
            moved(claude_exchange(&id(1), 1, "Private", "Private too")),
        ),
        (codex_path(&id(1)), codex, moved(codex_exchange(2, "Private", "Private too"))),
    ];
    for ((path, before, after), is_at_once) in agents.iter().flat_map(|it| [(it, false), (it, true)]) {
        let home = Home::new();
        home.configure("exclude = [\"/work/client\"]");
        let path = home.write(path, before);
        if !is_at_once {
            home.ok(&["sync"]);
        }
        for part in [&after[..20], &after[20..], before] {
            crate::harness::append(&path, part);
            if !is_at_once {
                home.ok(&["sync"]);
            }
        }
        home.write(claude_path(&id(1)).replace(".jsonl", "/tool-results/a.txt"), "Private");
        home.write(format!(".claude/file-history/{}/a@v1", id(1)), "Private");
        home.ok(&["sync"]);
        home.ok(&["import", ".claude"]);
        assert!(!home.archive_holds("Private"));
        assert_eq!(home.versions(&id(1)), [before.as_bytes()]);
        let status = home.ok(&["status"]).says("moved into an excluded project");
        assert!(!status.stdout.contains("no others") && !status.stdout.contains("not yet"));

        home.configure("");
        home.ok(&["sync"]);
        assert_eq!(home.versions(&id(1)), [std::fs::read(&path).unwrap()]);
    }
}

#[test]
fn what_a_moved_session_leaves_behind_stays_out_after_its_transcript_is_pruned() {
    let home = Home::new();
    home.configure("exclude = [\"/work/client\"]");
    let moved = claude_exchange(&id(1), 1, "Private", "Yes").replace(CWD, "/work/client");
    let transcript = claude(&id(1), 0..1) + &moved;
    let path = home.write(claude_path(&id(1)), &transcript);
    home.write(claude_path(&id(1)) + ".superseded-1772359200000", &transcript);
    let side_file = home.write(claude_path(&id(1)).replace(".jsonl", "/tool-results/a.txt"), "Private");
    crate::harness::set_age(&side_file, 1);
    let thread = codex_head(&id(2), serde_json::json!({})) + &codex_exchange(1, "Open", "Yes");
    home.write(
        codex_path(&id(2)),
        thread + &codex_exchange(2, "Private", "Yes").replace(CWD, "/work/client"),
    );
    home.ok(&["sync"]);

    std::fs::remove_file(path).unwrap();
    home.write(".codex/session_index.jsonl", codex_name(&id(2), "Private"));
    home.ok(&["sync"]);
    home.ok(&["sync"]);
    assert!(!home.archive_holds("Private"));
}
