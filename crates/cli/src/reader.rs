//! An archive open for reading, and finding in it the session or file that a person typed.

use std::path::Path;

use anyhow::Result;
use xscript_archive::Settings;
use xscript_index::Index;
use xscript_query::{File, Session, Source};
use xscript_store::{Duty, Store};

use crate::context::{absolute, session_key};
use crate::conversations::without_line;
use crate::output::note;
use crate::output::units::count;

/// An archive open for reading.
pub struct Reader {
    pub query: xscript_query::Archive,
    pub store: Store,
    pub index: Index,
}

pub fn looks_like_path(wanted: &str) -> bool {
    wanted.contains('/') || wanted.ends_with(".jsonl") || wanted.ends_with(".jsonl.zst")
}

impl Reader {
    /// Every session, newest first, in the state that it is in now rather than at the last capture.
    pub fn current_sessions(&self, settings: &Settings) -> Result<Vec<Session>> {
        let look = |index: &_| xscript_archive::changed_states(settings, index);
        let (states, sessions) = xscript_archive::beside(&self.index, look, || {
            self.query.sessions(&xscript_query::Filter::default())
        });
        let (states, mut sessions) = (states?, sessions?);
        for session in sessions.iter_mut().filter(|_| !states.is_empty()) {
            session.state = states.get(&session_key(session)).copied().unwrap_or(session.state);
        }
        Ok(sessions)
    }

    /// Says so if some sessions have no title and cannot be searched yet.
    pub fn note_unread(&self) -> Result<()> {
        let unread = self.index.unread_sessions()?;
        if unread == 0 {
            return Ok(());
        }
        let why = if self.index.is_newer()? {
            "a newer xscriptd keeps this archive's index; upgrade this one"
        } else if self.store.is_locked(Duty::Daemon) {
            "the service is working on that"
        } else {
            "`xscriptd sync` says why"
        };
        note!("Not indexed yet, and so without a title or search hits: {}; {why}.", count(unread, "session"));
        Ok(())
    }

    fn archived_file(&self, wanted: &str) -> Result<Option<File>> {
        if looks_like_path(wanted) {
            Ok(self.query.file_at(&absolute(Path::new(wanted))?)?)
        } else {
            Ok(None)
        }
    }

    /// The session named by an id, a prefix of one, or the path of one of its files.
    pub fn session(&self, wanted: &str) -> Result<Session> {
        let owner =
            self.archived_file(wanted)?.and_then(|file| Some(format!("{}:{}", file.agent, file.session?)));
        Ok(self.query.session(owner.as_deref().unwrap_or(without_line(wanted).0))?)
    }

    /// The file at a path, the transcript of the session with an id, or the part that a citation names.
    pub fn file(&self, wanted: &str) -> Result<File> {
        if let Some(file) = self.archived_file(wanted)? {
            return Ok(file);
        }
        let cited = Source::parse(without_line(wanted).0);
        if let Some(part) = cited
            .part
            .as_ref()
            .filter(|_| cited.version.is_none())
            .and_then(|_| self.query.conversation(&cited).ok()?.source().part.clone())
        {
            let files = self.query.files(&self.query.session(&cited.session)?)?;
            if let Some(file) = files
                .into_iter()
                .find(|file| self.query.source(file).is_ok_and(|it| it.part.as_ref() == Some(&part)))
            {
                return Ok(file);
            }
        }
        Ok(self.query.transcript(&self.session(wanted)?)?)
    }
}
