//! The excluded folders, in every way that they can be spelled.

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;
use xscript_agents::{Agent, LONGEST_LINE};

pub(crate) struct Projects(Vec<PathBuf>);

/// How much of a transcript lies outside the excluded projects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Clear {
    /// The bytes of the whole lines that do.
    pub(crate) bytes: u64,
    /// Whether the next line is from inside one. Otherwise there is none, or it is still being written.
    pub(crate) has_moved: bool,
}

fn composed(path: &Path) -> PathBuf {
    path.to_str().map_or(path.to_owned(), |text| text.nfc().collect::<String>().into())
}

fn decomposed(path: &Path) -> PathBuf {
    path.to_str().map_or(path.to_owned(), |text| text.nfd().collect::<String>().into())
}

impl Projects {
    pub(crate) fn new(excluded: &[PathBuf]) -> Projects {
        // Finder writes names decomposed. The clients record them composed, and with their links resolved.
        let spellings = |path: &PathBuf| [composed(path), decomposed(path), path.clone()];
        let mut projects: Vec<PathBuf> = excluded.iter().flat_map(spellings).collect();
        let resolved: Vec<PathBuf> = projects.iter().filter_map(|path| path.canonicalize().ok()).collect();
        projects.extend(resolved.iter().flat_map(spellings));
        projects.sort();
        projects.dedup();
        Projects(projects)
    }

    pub(crate) fn all(&self) -> &[PathBuf] {
        &self.0
    }

    pub(crate) fn cover(&self, cwd: &str) -> bool {
        let cwd = composed(Path::new(cwd));
        self.0.iter().any(|project| cwd.starts_with(project))
    }

    /// Reads lines up to the first that was written in an excluded project.
    pub(crate) fn clear_part(&self, agent: Agent, mut input: impl BufRead) -> io::Result<Clear> {
        let mut clear = Clear::default();
        let mut line = Vec::new();
        loop {
            line.clear();
            let length = input.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line)?;
            clear.has_moved = agent.layout().working_folder(&line).is_some_and(|cwd| self.cover(&cwd));
            // A record can name its folder after its text, so half of one says nothing.
            let is_whole = line.ends_with(b"\n")
                || length == LONGEST_LINE
                || serde_json::from_slice::<&serde_json::value::RawValue>(&line).is_ok();
            if clear.has_moved || !is_whole {
                return Ok(clear);
            }
            clear.bytes += length as u64;
        }
    }
}
