//! Finds the session or file that a person means.

use std::path::{Path, PathBuf};

use xscript_store::FileKey;

use crate::{Agent, Archive, Error, File, Filter, Session};

const MOST_SIMILAR: usize = 10;

fn is_similar(session: &Session, wanted: &str) -> bool {
    let start: String = session.id.chars().take(wanted.chars().count()).collect();
    let has = |text: &str| text.to_lowercase().contains(wanted);
    strsim::damerau_levenshtein(&start, wanted) <= (wanted.len() / 4).min(2)
        || has(&session.id)
        || session.title.as_deref().is_some_and(has)
}

fn split_agent(id: &str) -> (Option<Agent>, &str) {
    match id.split_once(':').map(|(agent, rest)| (agent.parse(), rest)) {
        Some((Ok(agent), rest)) => (Some(agent), rest),
        _ => (None, id),
    }
}

impl Archive {
    /// The session with this id, or the only one whose id starts with it. `AGENT:ID` settles an id that two
    /// agents share.
    pub fn session(&self, id: &str) -> Result<Session, Error> {
        match <[Session; 1]>::try_from(self.sessions_called(id)?) {
            Ok([session]) => Ok(session),
            Err(_) => Err(self.no_single_session(id)?),
        }
    }

    pub(crate) fn sessions_called(&self, id: &str) -> Result<Vec<Session>, Error> {
        let (agent, prefix) = split_agent(id);
        if prefix.is_empty() {
            return Ok(Vec::new());
        }
        let mut sessions =
            self.sessions_where(prefix, |it| Ok(agent.is_none_or(|agent| agent == it.agent)))?;
        if sessions.iter().any(|session| session.id == prefix) {
            sessions.retain(|session| session.id == prefix);
        }
        Ok(sessions)
    }

    /// The error for an id that names no session or several, with those that may have been meant.
    pub(crate) fn no_single_session(&self, id: &str) -> Result<Error, Error> {
        let candidates = self.sessions_called(id)?;
        if candidates.len() > 1 {
            return Ok(Error::AmbiguousSession { wanted: id.into(), candidates });
        }
        let lower: String = split_agent(id).1.to_lowercase().chars().take(200).collect();
        let similar =
            self.sessions(&Filter::default())?.into_iter().filter(|session| is_similar(session, &lower));
        Ok(Error::UnknownSession { wanted: id.into(), similar: similar.take(MOST_SIMILAR).collect() })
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
                let whole_id = match identity.is_abbreviated {
                    true => self.index.catalog().session_starting_with(agent.name(), &identity.session),
                    false => Ok(None),
                };
                let session = whole_id?.unwrap_or(identity.session);
                let key = FileKey { agent: agent.name().into(), session, name: identity.name };
                if let Some(file) = self.describe(self.index.file(&key)?)? {
                    return Ok(Some(file));
                }
            }
        }
        Ok(None)
    }
}
