//! Answer keys: what must survive of a transcript, and how a person might look for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Key {
    pub session: String,
    facts: Vec<Fact>,
    #[serde(default)]
    noise: Vec<String>,
    #[serde(default)]
    pub questions: Vec<Question>,
    #[serde(default)]
    pub human_lines: BTreeSet<u64>,
}

#[derive(Deserialize)]
struct Fact {
    weight: f64,
    /// A text states the fact if it holds every string of any one of these.
    evidence: Vec<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Question {
    pub ask: String,
    pub line: u64,
}

fn normal(text: &str) -> String {
    text.to_lowercase().replace(['`', '*'], "").split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Key {
    /// The weighted share of the facts that `text` states.
    pub fn recall(&self, text: &str) -> f64 {
        let text = normal(text);
        let is_stated = |fact: &&Fact| {
            fact.evidence.iter().any(|strings| strings.iter().all(|it| text.contains(&normal(it))))
        };
        let all: f64 = self.facts.iter().map(|fact| fact.weight).sum();
        if all > 0.0 {
            self.facts.iter().filter(is_stated).map(|fact| fact.weight).sum::<f64>() / all
        } else {
            1.0
        }
    }

    pub fn noise(&self, text: &str) -> usize {
        let text = normal(text);
        self.noise.iter().filter(|noise| text.contains(&normal(noise))).count()
    }
}

pub fn read_all(folder: &Path) -> Result<Vec<Key>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: BTreeSet<PathBuf> =
        entries.with_context(|| format!("cannot list {}", folder.display()))?;
    paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
    ensure!(!paths.is_empty(), "there is no .json key in {}", folder.display());
    let read = |path: &PathBuf| -> Result<Key> {
        Ok(serde_json::from_str(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?)
    };
    paths
        .iter()
        .map(|path| read(path).with_context(|| format!("cannot read the key {}", path.display())))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_needs_every_string_of_one_alternative() {
        let facts = r#"[{"weight": 3, "evidence": [["use `sqlite`", "no redis"], ["other"]]}, {"weight": 1, "evidence": [["absent"]]}]"#;
        let key: Key =
            serde_json::from_str(&format!(r#"{{"session": "s", "noise": ["OK done"], "facts": {facts}}}"#))
                .unwrap();
        assert_eq!((key.recall("Use **SQLite**.\nNo   Redis"), key.recall("use sqlite")), (0.75, 0.0));
        assert_eq!(key.noise("ok\ndone"), 1);
    }
}
