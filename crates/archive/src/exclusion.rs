//! Keeps excluded projects out of the archive.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use xscript_agents::{Found, Project, Role, Summary};
use xscript_catalog::Catalog;

use crate::capture::{file_key, open_decoded};
use crate::{Error, Settings};

/// Whether a file may be archived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    Admitted,
    /// Forgotten, or in an excluded project.
    Refused,
    /// It may belong to an excluded project, until an archived session is found to use it.
    Unclaimed,
}

pub(crate) struct Exclusions {
    projects: Vec<PathBuf>,
    /// Whether each transcript already looked into is excluded, so that scans do not open it again.
    decided: Mutex<HashMap<PathBuf, bool>>,
}

impl Exclusions {
    pub(crate) fn new(settings: &Settings) -> Exclusions {
        // The clients record a cwd with its links resolved.
        let resolved = settings.excluded.iter().filter_map(|project| project.canonicalize().ok());
        Exclusions {
            projects: settings.excluded.iter().cloned().chain(resolved).collect(),
            decided: Mutex::default(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.projects.is_empty()
    }

    pub(crate) fn admit(&self, catalog: &Catalog, found: &Found) -> Result<Admission, Error> {
        if catalog.is_forgotten(&file_key(found))? {
            return Ok(Admission::Refused);
        }
        let mut is_known = true;
        for project in &self.projects {
            let is_inside = match found.agent.layout().project(&found.relative, project) {
                Project::Inside => Some(true),
                Project::Outside => Some(false),
                Project::AsRecordedIn(transcript) => self.is_excluded(found, &transcript),
                Project::Unknown => None,
            };
            if is_inside == Some(true) {
                return Ok(Admission::Refused);
            }
            is_known &= is_inside.is_some();
        }
        Ok(if is_known || is_claimed(catalog, found)? { Admission::Admitted } else { Admission::Unclaimed })
    }

    /// `None` if the transcript is missing or too new to say.
    fn is_excluded(&self, found: &Found, transcript: &Path) -> Option<bool> {
        let path = match transcript == found.relative {
            true => found.path.clone(),
            false => {
                let shared = found.relative.ancestors().position(|folder| transcript.starts_with(folder))?;
                found.path.ancestors().nth(shared)?.join(transcript.file_name()?)
            }
        };
        let decided = || self.decided.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&is_excluded) = decided().get(&path) {
            return Some(is_excluded);
        }
        let head = open_decoded(&path, found.identity.compressed)
            .and_then(|input| Summary::of_head(found.agent, input));
        let Some(cwd) = head.ok().and_then(|head| head.cwd) else {
            // One that never names a project is archived all the same, once its writer has had time to.
            let age = path.metadata().ok()?.modified().ok()?.elapsed().ok()?;
            return (age.as_secs() >= 10).then_some(false);
        };
        let is_excluded = self.projects.iter().any(|project| Path::new(&cwd).starts_with(project));
        decided().insert(path, is_excluded);
        Some(is_excluded)
    }
}

/// Whether an archived session owns or uses the file, or lies in the same project folder.
fn is_claimed(catalog: &Catalog, found: &Found) -> Result<bool, Error> {
    let key = file_key(found);
    if !key.session.is_empty() {
        let is_transcript = found.agent.layout().role(&key.name) == Role::Transcript;
        return Ok(!is_transcript && !catalog.transcripts_of(&key.agent, &key.session)?.is_empty());
    }
    match found.agent.layout().project_folder_of(&found.relative) {
        Some(folder) => Ok(catalog.has_transcript_in(&folder)?),
        None => Ok(!catalog.users_of(&key)?.is_empty()),
    }
}
