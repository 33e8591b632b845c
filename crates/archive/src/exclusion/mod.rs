//! Keeps excluded projects out of the archive.

mod projects;

use std::collections::HashMap;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use xscript_agents::{
    Agent, BRIEF_FOLDER, BRIEF_FOLDER_RANDOM, Found, Identity, Project, Role, Summary, open_regular,
};
use xscript_catalog::Catalog;
use xscript_index::{Index, SessionKey};

pub(crate) use self::projects::{Clear, Projects};
use crate::capture::{file_key, open_decoded};
use crate::former::former_key;
use crate::survey::is_missing;
use crate::{Error, Settings};

/// How long a writer may take to say which project it is in.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) fn is_past_grace(written: SystemTime) -> bool {
    written.elapsed().unwrap_or_else(|ahead| ahead.duration()) >= GRACE
}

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
    pub(crate) projects: Projects,
    /// Whether each transcript already looked into is excluded, so that scans do not open it again.
    decided: Mutex<HashMap<PathBuf, bool>>,
    /// How far each transcript, by its path and inode, has been searched for a move.
    searched: Mutex<HashMap<(PathBuf, u64), Clear>>,
}

/// The whole path of `transcript`, which is given relative to the root of `found`.
fn locate(found: &Found, transcript: &Path) -> Option<PathBuf> {
    if transcript == found.relative {
        return Some(found.path.clone());
    }
    let shared = found.relative.ancestors().position(|folder| transcript.starts_with(folder))?;
    Some(found.path.ancestors().nth(shared)?.join(transcript.file_name()?))
}

/// A command that wraps a client leaves a transcript that only repeats another session, and would outlast its `forget`.
fn is_of_a_call_for_a_brief(found: &Found) -> bool {
    let project = found.relative.iter().nth(1).and_then(|folder| folder.to_str()).unwrap_or_default();
    let random_part = project.rsplit_once(BRIEF_FOLDER).map(|(_, rest)| rest.trim_end_matches('-'));
    random_part.is_some_and(|part| part.len() == BRIEF_FOLDER_RANDOM && !part.contains('-'))
}

impl Exclusions {
    pub(crate) fn new(settings: &Settings) -> Exclusions {
        Exclusions {
            projects: Projects::new(&settings.excluded),
            decided: Mutex::default(),
            searched: Mutex::default(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.projects.all().is_empty()
    }

    pub(crate) fn admit(
        &self,
        catalog: &Catalog,
        index: Option<&Index>,
        found: &Found,
    ) -> Result<Admission, Error> {
        for key in [Some(file_key(found)), former_key(found)].iter().flatten() {
            if catalog.is_forgotten(key)? {
                return Ok(Admission::Refused);
            }
        }
        if is_of_a_call_for_a_brief(found) || (!self.is_empty() && self.follows_move(catalog, found)?) {
            return Ok(Admission::Refused);
        }
        let stated = if self.is_empty() { None } else { found.stated_folder() };
        if let Some(folder) = stated {
            return Ok(if self.projects.cover(&folder) { Admission::Refused } else { Admission::Admitted });
        }
        let mut is_known = !found.agent.layout().is_kept_only_in_use(&found.identity.name);
        for project in self.projects.all() {
            let is_inside = match found.agent.layout().project(&found.relative, project) {
                Project::Inside => Some(true),
                Project::Outside => Some(false),
                Project::AsRecordedIn { transcript, is_likely } => {
                    self.is_recorded_inside(found, &transcript, is_likely)
                }
                Project::Unknown => None,
            };
            if is_inside == Some(true) {
                return Ok(Admission::Refused);
            }
            is_known &= is_inside.is_some();
        }
        Ok(if is_known || index.map_or(Ok(false), |index| self.is_claimed(index, found))? {
            Admission::Admitted
        } else {
            Admission::Unclaimed
        })
    }

    /// Whether this is a side file of a session of which any transcript has moved into an excluded project.
    fn follows_move(&self, catalog: &Catalog, found: &Found) -> Result<bool, Error> {
        let Identity { session, name, .. } = &found.identity;
        if session.is_empty() || found.agent.layout().has_records(name) {
            return Ok(false);
        }
        self.has_session_moved(catalog, found.agent, session)
    }

    /// Goes by where the archived transcripts were cut, which outlasts the client's cleanup.
    pub(crate) fn has_session_moved(&self, catalog: &Catalog, agent: Agent, id: &str) -> Result<bool, Error> {
        for file in catalog.files_of(agent.name(), id)? {
            if !agent.layout().has_records(&file.key.name) {
                continue;
            }
            for place in &file.places {
                let was_cut = place.sighting.size < place.sighting.stamp.length;
                let path = place.path();
                // A line that was half written causes a cut too, so the file is asked while it is there.
                if was_cut && (is_missing(&path) || self.has_moved(agent, &path)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// `None` if that cannot be told yet.
    fn is_recorded_inside(&self, found: &Found, transcript: &Path, is_likely: bool) -> Option<bool> {
        let path = locate(found, transcript)?;
        if path == found.path {
            return self.is_excluded(found, transcript, path);
        }
        if !is_missing(&path) {
            // A side file does not say when it was written, so none is taken once the session has moved.
            let has_moved = self.has_moved(found.agent, &path);
            return self.is_excluded(found, transcript, path).map(|is_excluded| is_excluded || has_moved);
        }
        match found.agent.layout().role(&found.identity.name) {
            Role::Subagent => self.is_excluded(found, transcript, found.path.clone()),
            _ if is_likely => None,
            _ => is_past_grace(found.metadata.modified().ok()?).then_some(false),
        }
    }

    /// What lies in a plain transcript from `offset` on.
    pub(crate) fn clear_from(&self, agent: Agent, path: &Path, offset: u64) -> io::Result<Clear> {
        let mut file = open_regular(path)?;
        file.seek(SeekFrom::Start(offset))?;
        self.projects.clear_part(agent, BufReader::new(file))
    }

    /// Whether any line of a transcript is from an excluded project. One that cannot be read may have such a line.
    fn has_moved(&self, agent: Agent, path: &Path) -> bool {
        let Ok(metadata) = path.metadata() else { return false };
        let key = (path.to_owned(), metadata.ino());
        let searched = || self.searched.lock().unwrap_or_else(PoisonError::into_inner);
        let known = searched().get(&key).copied().filter(|it| it.bytes <= metadata.len()).unwrap_or_default();
        let Ok(more) = self.clear_from(agent, path, known.bytes) else { return true };
        searched().insert(key, Clear { bytes: known.bytes + more.bytes, ..more });
        more.has_moved
    }

    /// Goes by the first records of the file at `path`. `None` if that is missing or too new to say.
    fn is_excluded(&self, found: &Found, transcript: &Path, path: PathBuf) -> Option<bool> {
        let decided = || self.decided.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&is_excluded) = decided().get(&path) {
            return Some(is_excluded);
        }
        let head = open_decoded(&path, found.identity.compressed)
            .and_then(|input| Summary::of_head(found.agent, input));
        let layout = found.agent.layout();
        let folder = layout.project_folder_of(transcript);
        let lies_with = |project: &Path| folder.is_some() && layout.project_folder_for(project) == folder;
        let lies_with_excluded = self.projects.all().iter().any(|project| lies_with(project));
        let Some(cwd) = head.ok().and_then(|head| head.cwd) else {
            if lies_with_excluded {
                return Some(true);
            }
            // One that never names a project is archived all the same, once its writer has had time to.
            return is_past_grace(path.metadata().ok()?.modified().ok()?).then_some(false);
        };
        // A session that began elsewhere and has moved into the project still names its first folder.
        let is_excluded = self.projects.cover(&cwd) || (lies_with_excluded && !lies_with(Path::new(&cwd)));
        decided().insert(path, is_excluded);
        Some(is_excluded)
    }

    /// Whether an archived session owns or uses the file, or lies in the same project folder. A session that was
    /// archived before its project was excluded, or has moved into one, claims nothing.
    fn is_claimed(&self, index: &Index, found: &Found) -> Result<bool, Error> {
        let catalog = index.catalog();
        let (key, layout) = (file_key(found), found.agent.layout());
        let is_wanted = |id: String| -> Result<bool, Error> {
            let transcripts = catalog.transcripts_of(&key.agent, &id)?;
            let mut places = transcripts.iter().flat_map(|file| file.live_places());
            if !self.is_empty() && places.any(|place| self.has_moved(found.agent, &place.path())) {
                return Ok(false);
            }
            let session = index.session(&SessionKey { agent: found.agent, id })?;
            Ok(!session.and_then(|session| session.cwd).is_some_and(|cwd| self.projects.cover(&cwd)))
        };
        if !key.session.is_empty() {
            return Ok(layout.role(&key.name) != Role::Transcript
                && !catalog.transcripts_of(&key.agent, &key.session)?.is_empty()
                && is_wanted(key.session)?);
        }
        let Some(folder) = layout.project_folder_of(&found.relative) else {
            let mut users = index.users_of(&key)?.into_iter();
            return users.try_fold(false, |is_claimed, user| Ok(is_claimed || is_wanted(user)?));
        };
        let is_excluded_here = |cwd: String| {
            self.projects.cover(&cwd) && layout.project_folder_for(Path::new(&cwd)).as_ref() == Some(&folder)
        };
        Ok(catalog.has_transcript_in(&folder)?
            && !index.sessions("")?.into_iter().filter_map(|session| session.cwd).any(is_excluded_here))
    }
}
