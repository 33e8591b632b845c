//! What a restore has done.

use std::collections::HashMap;
use std::path::PathBuf;

use xscript_agents::Root;
use xscript_index::{Displaced, SessionKey};

#[derive(Debug)]
pub enum Refusal {
    Differs,
    /// A different file is there, and a client has the session open.
    InUse,
    /// The session lies at this other path, and a client that finds it twice resumes neither.
    LiesElsewhere(PathBuf),
    Failed(String),
}

#[derive(Debug)]
pub enum Action {
    Created,
    /// A different file was archived and replaced.
    Replaced,
    /// It was there already. In place, its mtime was refreshed.
    Identical,
    /// The file that is there is newer or serves as well.
    Kept,
    Refused(Refusal),
}

#[derive(Debug)]
pub struct RestoredFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// How many of those bytes the archive has lost.
    pub lost: u64,
    pub action: Action,
}

impl RestoredFile {
    pub fn is_written(&self) -> bool {
        matches!(self.action, Action::Created | Action::Replaced)
    }
}

#[derive(Debug)]
pub struct RestoredSession {
    /// Which; `None` for the files of no session.
    pub session: Option<SessionKey>,
    /// Whether it was asked for, rather than needed by another.
    pub requested: bool,
    pub root: Root,
    /// Whether that is a folder that the agent uses.
    pub in_place: bool,
    /// The transcript's path within the root.
    pub transcript: Option<PathBuf>,
    /// Whether the transcript was refused, so that nothing was written.
    pub refused: bool,
    /// The turns that replacing the transcript takes out of the client's copy, or would.
    pub displaced: Option<Displaced>,
    /// The numbers of the versions that hold turns which the restored one lacks.
    pub other_versions: Vec<usize>,
    /// The number of the version that a restored fork points into, if that is not the one restored.
    pub forked_version: Option<usize>,
    /// The rollouts that it continues and the archive lacks.
    pub missing_ancestors: Vec<String>,
    pub files: Vec<RestoredFile>,
    /// The identical copies that were removed from the project's old folder.
    pub moved_from: Vec<PathBuf>,
    /// How what the client now has differs from the archive.
    pub remarks: Vec<String>,
    /// What the person has to do before the client has the session.
    pub next_step: Option<String>,
}

impl RestoredSession {
    /// Corrects what it says of those of its files that failed after it was made.
    pub(super) fn take_failures(&mut self, failures: &mut HashMap<PathBuf, xscript_store::Error>) {
        let transcript = self.transcript.as_ref().map(|path| self.root.path.join(path));
        for file in &mut self.files {
            let Some(error) = failures.remove(&file.path) else { continue };
            file.action = Action::Refused(Refusal::Failed(error.to_string()));
            self.refused |= transcript.as_ref() == Some(&file.path);
        }
    }
}
