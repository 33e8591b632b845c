//! Keeps excluded projects out of the archive.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use xscript_agents::{Found, Project, Role, Summary};
use xscript_catalog::{Catalog, SessionKey};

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
        Ok(if is_known || self.is_claimed(catalog, found)? {
            Admission::Admitted
        } else {
            Admission::Unclaimed
        })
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
        let layout = found.agent.layout();
        let folder = layout.project_folder_of(transcript);
        let lies_with = |project: &Path| folder.is_some() && layout.project_folder_for(project) == folder;
        let lies_with_excluded = self.projects.iter().any(|project| lies_with(project));
        let Some(cwd) = head.ok().and_then(|head| head.cwd) else {
            if lies_with_excluded {
                return Some(true);
            }
            // One that never names a project is archived all the same, once its writer has had time to.
            let age =
                path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_else(|ahead| ahead.duration());
            return (age.as_secs() >= 10).then_some(false);
        };
        // A session that began elsewhere and has moved into the project still names its first folder.
        let is_excluded = self.covers(&cwd) || (lies_with_excluded && !lies_with(Path::new(&cwd)));
        decided().insert(path, is_excluded);
        Some(is_excluded)
    }

    fn covers(&self, cwd: &str) -> bool {
        self.projects.iter().any(|project| Path::new(cwd).starts_with(project))
    }

    /// Whether an archived session owns or uses the file, or lies in the same project folder. A session that was
    /// archived before its project was excluded claims nothing.
    fn is_claimed(&self, catalog: &Catalog, found: &Found) -> Result<bool, Error> {
        let (key, layout) = (file_key(found), found.agent.layout());
        let is_wanted = |id: String| -> Result<bool, Error> {
            let session = catalog.session(&SessionKey { agent: found.agent, id })?;
            Ok(!session.and_then(|session| session.cwd).is_some_and(|cwd| self.covers(&cwd)))
        };
        if !key.session.is_empty() {
            return Ok(layout.role(&key.name) != Role::Transcript
                && !catalog.transcripts_of(&key.agent, &key.session)?.is_empty()
                && is_wanted(key.session)?);
        }
        let Some(folder) = layout.project_folder_of(&found.relative) else {
            let mut users = catalog.users_of(&key)?.into_iter();
            return users.try_fold(false, |is_claimed, user| Ok(is_claimed || is_wanted(user)?));
        };
        let is_excluded_here = |cwd: String| {
            self.covers(&cwd) && layout.project_folder_for(Path::new(&cwd)).as_ref() == Some(&folder)
        };
        Ok(catalog.has_transcript_in(&folder)?
            && !catalog.sessions("")?.into_iter().filter_map(|session| session.cwd).any(is_excluded_here))
    }
}
