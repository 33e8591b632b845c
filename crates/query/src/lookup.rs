//! Finds the session or file that a person means.

use std::path::{Path, PathBuf};

use xscript_store::FileKey;

use crate::{Agent, Archive, Error, File, Session};

const MOST_SIMILAR: usize = 10;

fn is_similar(session: &Session, wanted: &str) -> bool {
    let start: String = session.id.chars().take(wanted.chars().count()).collect();
    let has = |text: &str| text.to_lowercase().contains(wanted);
    strsim::damerau_levenshtein(&start, wanted) <= (wanted.len() / 4).min(2)
        || has(&session.id)
        || session.title.as_deref().is_some_and(has)
}

impl Archive {
    /// The session with this id, or the only one whose id starts with it. `AGENT:ID` settles an id that two
    /// agents share.
    pub fn session(&self, id: &str) -> Result<Session, Error> {
        let qualified =
            id.split_once(':').and_then(|(agent, prefix)| Some((Some(agent.parse::<Agent>().ok()?), prefix)));
        let (agent, prefix) = qualified.unwrap_or((None, id));
        let mut candidates =
            if prefix.is_empty() { Vec::new() } else { self.sessions_starting_with(prefix)? };
        candidates.retain(|session| agent.is_none_or(|agent| agent == session.agent));
        if candidates.iter().any(|session| session.id == prefix) {
            candidates.retain(|session| session.id == prefix);
        }
        if candidates.len() > 1 {
            return Err(Error::AmbiguousSession { wanted: id.into(), candidates });
        }
        if let Some(session) = candidates.pop() {
            return Ok(session);
        }
        let lower: String = prefix.to_lowercase().chars().take(200).collect();
        let similar =
            self.sessions_starting_with("")?.into_iter().filter(|session| is_similar(session, &lower));
        Err(Error::UnknownSession { wanted: id.into(), similar: similar.take(MOST_SIMILAR).collect() })
    }

    /// The archived file that `path` is, or was, in an agent's folder, or that a transcript of this name is a
    /// copy of. The path need not exist.
    pub fn file_at(&self, path: &Path) -> Result<Option<File>, Error> {
        let ends = (0..path.iter().count()).map(|skipped| path.iter().skip(skipped).collect::<PathBuf>());
        let by_name = ["projects/project", "sessions"]
            .map(|folder| Path::new(folder).join(path.file_name().unwrap_or_default()));
        for relative in ends.chain(by_name) {
            for agent in Agent::ALL {
                let Some(identity) = agent.layout().identify_path(&relative) else { continue };
                let key =
                    FileKey { agent: agent.name().into(), session: identity.session, name: identity.name };
                if let Some(file) = self.describe(self.index.file(&key).map_err(Error::catalog)?)? {
                    return Ok(Some(file));
                }
            }
        }
        Ok(None)
    }
}
