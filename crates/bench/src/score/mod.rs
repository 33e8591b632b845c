//! Archives a home into a scratch folder, and scores what can be read back from it.

mod baseline;
pub mod history;
mod key;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anstream::println;
use anyhow::Result;
use xscript_agents::{Agent, Root};
use xscript_archive::{Settings, Silent};
use xscript_distill::Distillate;
use xscript_query::{Archive, Body, Entry, Filter, Source};

use self::key::Key;

const TOP: usize = 5;
const NEAR_LINES: u64 = 10;

fn entries(archive: &Archive, session: &str) -> Result<Vec<Entry>> {
    Ok(archive.conversation(&Source::of(session))?.entries().collect::<Result<_, _>>()?)
}

fn archived(home: &Path, folder: &Path) -> Result<Archive> {
    let home = std::path::absolute(home)?;
    let roots = Agent::ALL
        .iter()
        .map(|&agent| Root { agent, path: home.join(agent.description().home_folder) })
        .collect();
    let (excluded, reserve, machine) = Default::default();
    let settings = Settings {
        archive: folder.to_owned(),
        roots,
        excluded,
        excluded_repositories: Vec::new(),
        excluded_sessions: None,
        worktree_command: Vec::new(),
        reserve,
        machine,
    };
    xscript_archive::sync(&xscript_archive::Archive::create(Arc::new(settings))?, &Silent)?;
    Ok(Archive::open(folder)?)
}

pub fn run(home: &Path, keys: &Path) -> Result<()> {
    let keys = key::read_all(keys)?;
    let folder = tempfile::tempdir()?;
    let archive = archived(home, folder.path())?;

    score_texts(&archive, &keys)?;
    score_search(&archive, &keys)?;
    score_human_lines(&archive, &keys)
}

fn score_texts(archive: &Archive, keys: &[Key]) -> Result<()> {
    let (mut texts, mut raw) = (Vec::new(), 0);
    for key in keys {
        let distillate = Distillate::of(&archive.conversation(&Source::of(&key.session))?)?;
        let plain = baseline::distillate(&entries(archive, &key.session)?);
        texts.push([distillate.markdown(), plain]);
        raw += archive.transcript(&archive.session(&key.session)?)?.best().bytes;
    }
    println!("{:44} recall  noise  mean bytes  smaller by", format!("{} keys", keys.len()));
    let names = ["distill", "  baseline: prose, 200 characters a call"];
    for (index, name) in names.into_iter().enumerate() {
        let pairs = || keys.iter().zip(texts.iter().map(|texts| &texts[index]));
        let recall = pairs().map(|(key, text)| key.recall(text)).sum::<f64>() / keys.len() as f64;
        let (noise, bytes) =
            pairs().fold((0, 0), |(noise, bytes), (key, text)| (noise + key.noise(text), bytes + text.len()));
        println!(
            "{name:44} {recall:6.2} {noise:6} {:11} {:10.0}x",
            bytes / keys.len(),
            raw as f64 / bytes as f64
        );
    }
    Ok(())
}

fn score_search(archive: &Archive, keys: &[Key]) -> Result<()> {
    let mut turns = Vec::new();
    for session in archive.sessions(&Filter::default())? {
        for entry in entries(archive, &session.id)? {
            if let Body::Human { text, .. } | Body::Assistant { text } = &entry.event.body {
                turns.push((session.id.clone(), entry.event.line, baseline::words(text)));
            }
        }
    }
    let questions: Vec<_> =
        keys.iter().flat_map(|key| key.questions.iter().map(move |question| (key, question))).collect();
    let mut scores = [("search", 0, 0), ("  baseline: the turn with the most words", 0, 0)];
    for (key, question) in &questions {
        let hits =
            archive.search(&question.ask, &Filter::default(), TOP)?.into_iter().map(|hit| hit.citation);
        // A line of a subagent's file is not a line of the transcript.
        let hits = hits
            .map(|it| (it.source.session, if it.source.part.is_some() { u64::MAX } else { it.line }))
            .collect();
        for ((_, found, near), hits) in
            scores.iter_mut().zip([hits, baseline::search(&turns, &question.ask, TOP)])
        {
            let own = || hits.iter().filter(|(session, _)| *session == key.session);
            *found += usize::from(own().next().is_some());
            *near += usize::from(own().any(|(_, line)| line.abs_diff(question.line) <= NEAR_LINES));
        }
    }
    println!(
        "\n{:44} session  within {NEAR_LINES} lines",
        format!("{} questions, top {TOP}", questions.len())
    );
    scores.iter().for_each(|(name, found, near)| println!("{name:44} {found:7} {near:16}"));
    Ok(())
}

fn score_human_lines(archive: &Archive, keys: &[Key]) -> Result<()> {
    let (mut right, mut given, mut wanted) = (0, 0, 0);
    for key in keys {
        let is_own_turn =
            |entry: &Entry| matches!(entry.event.body, Body::Human { .. }) && !entry.event.inherited;
        let lines: BTreeSet<u64> = entries(archive, &key.session)?
            .into_iter()
            .filter(is_own_turn)
            .map(|entry| entry.event.line)
            .collect();
        right += lines.intersection(&key.human_lines).count();
        given += lines.len();
        wanted += key.human_lines.len();
    }
    println!("\nHuman lines: {right} of {wanted} found, and {} others", given - right);
    Ok(())
}
