//! Every citation that is printed opens in every command that takes one.

use std::collections::HashMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use xscript_query::{Archive, Source};

use crate::blocks::*;
use crate::harness::Home;
use crate::harness::records::*;
use crate::mcp::Client;
use crate::scenes::*;
use crate::serve::Served;

/// Writes files that each have a word of their own, under names that look like parts, versions and lines.
struct Scene {
    home: Home,
    random: fastrand::Rng,
    /// What was written, by the word in it.
    contents: HashMap<String, String>,
}

impl Scene {
    fn odd_name(&mut self) -> String {
        let pieces = ["@1", "@2", ":1", ":L2", "a", "7", "é", " b", ".x"];
        let ending: String =
            (0..self.random.usize(1..3)).map(|_| self.random.choice(pieces).unwrap()).collect();
        format!("{}{ending}", noise(self.random.u64(..), 4))
    }

    fn write(&mut self, path: &str, content: impl Fn(&str) -> String) {
        let word = format!("needle{:03}", self.contents.len());
        let content = content(&format!("pelican {word}"));
        self.home.write(path, &content);
        self.contents.insert(word, content);
    }

    fn new(seed: u64) -> Scene {
        let mut scene =
            Scene { home: Home::new(), random: fastrand::Rng::with_seed(seed), contents: HashMap::new() };
        let [session, folder, name, part] = [(); 4].map(|()| scene.odd_name());
        // The second round rewrites every file, so that each has an earlier version.
        for _ in 0..2 {
            for session in [&session, &id(1)] {
                let exchange = |text: &str| claude_exchange(session, 0, "Look", text);
                scene.write(&claude_path(session), exchange);
                for run in ["one", "two"] {
                    scene.write(&claude_path(&format!("{session}/subagents/{run}/agent-{part}")), exchange);
                }
            }
            // An id that two agents share, an id that is a path, and one that looks like a part of that.
            scene.write(&codex_path(&id(1)), |text| rollout(&id(1), text));
            for path in [format!("{folder}/{name}"), format!("{folder}/{name}/{part}")] {
                scene.write(&format!(".pi/agent/sessions/{path}.jsonl"), |text| pi(&path, "Look", text));
            }
            scene.write(&format!(".claude/projects/-work-shop/{session}/tool-results/{name}"), |text| {
                format!("{text}\n")
            });
            scene.write(&format!(".claude/plans/{name}"), |text| format!("{text}\n"));
            scene.home.ok(&["sync"]);
        }
        scene
    }
}

fn word_in(text: &str) -> &str {
    &text[text.find("needle").unwrap()..][..9]
}

#[test]
fn every_citation_opens_everywhere() {
    for seed in 0..3 {
        let Scene { home, contents, .. } = Scene::new(seed);
        let (mut client, served) = (Client::start(&home), Served::new(&home));
        let archive = Archive::open(home.archive()).unwrap();
        let raw = home.json(&["search", "--raw", "needle"]);
        let mut cited: HashMap<String, String> = column(&raw, "snippet")
            .iter()
            .map(|it| word_in(it).into())
            .zip(column(&raw, "citation"))
            .collect();
        assert_eq!(cited.len(), contents.len(), "seed {seed}");
        for (word, citation) in &cited {
            assert_eq!(home.ok(&["cat", citation]).stdout, contents[word], "seed {seed}: {citation}");
        }

        // The ranked hits are lines with events, and their ids are printed short.
        cited.clear();
        for paragraph in home.ok(&["search", "pelican", "-n", "99"]).stdout.split("\n\n") {
            cited.insert(
                word_in(paragraph.split_once('\n').unwrap().1).into(),
                paragraph.split("  ").next().unwrap().into(),
            );
        }
        assert_eq!(cited.len(), contents.len() - 4, "seed {seed}");
        for (word, citation) in &cited {
            let (source, line) = citation.rsplit_once(':').unwrap();
            let address = format!("/session/{}?line={line}", utf8_percent_encode(source, NON_ALPHANUMERIC));
            let conversation = archive.conversation(&Source::parse(source)).unwrap();
            let mut texts = vec![
                served.get(&address),
                client.call("read", json!({"session": citation}), false),
                conversation.entries().map(|entry| entry.unwrap().text()).collect(),
            ];
            texts.extend(["cat", "show", "export"].map(|command| home.ok(&[command, citation]).stdout));
            texts.iter().for_each(|text| assert!(text.contains(word), "seed {seed}: {citation}: {text}"));
            for command in ["versions", "trace", "distill", "brief", "handoff"] {
                home.ok(&[command, citation]);
            }
        }
    }
}

#[test]
fn a_file_with_no_events_opens_and_points_to_cat() {
    let home = holding(&claude(&id(1), 0..1));
    home.write(".claude/plans/plan.md", "A pelican\n");
    home.write(format!(".claude/tasks/{}/1.json", id(1)), "A pelican\n");
    home.ok(&["sync"]);
    let citations = column(&home.json(&["search", "--raw", "pelican"]), "citation");
    assert_eq!(citations, [format!("{}/1.json:1", id(1)), "plans/plan.md:1".into()]);
    citations.iter().for_each(|citation| _ = home.ok(&["show", citation]).says("xscriptd cat"));
}

#[test]
fn restore_takes_the_cited_version_and_forget_refuses_to_take_more_than_is_cited() {
    let (s, draft) = (id(1), claude_exchange(&id(1), 0, "First draft", "Ok"));
    let home = holding(&draft);
    home.write(claude_path(&format!("{s}/subagents/agent-a1")), claude(&s, 0..1));
    keep(&home, &s, &claude(&s, 0..3));
    for piece in ["@1", "/agent-a1", "/transcript"] {
        home.run(&["forget", &format!("{s}{piece}"), "--yes"]).expect(1).says("give its id alone");
    }
    home.run(&["restore", &format!("{s}@1"), &s]).expect(1).says("give it alone");
    home.ok(&["restore", &format!("{s}@1:2")]);
    assert_eq!(text(home.path.join(claude_path(&s))), draft);
}
