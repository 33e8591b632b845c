//! An archive open for reading, and finding in it the session or file that a person typed.

use std::path::Path;

use anyhow::{Context as _, Result};
use xscript_archive::{Settings, Store, View};
use xscript_query::{Reference, Session};

use crate::context::{Context, absolute};
use crate::output::note;
use crate::output::units::count;

pub struct Reader {
    pub query: xscript_query::Archive,
    /// Apart from that of `query`, so that a look at its condition counts as no incident.
    store: Store,
}

pub fn looks_like_path(wanted: &str) -> bool {
    wanted.contains('/') || wanted.ends_with(".jsonl") || wanted.ends_with(".jsonl.zst")
}

/// What `wanted` means if it is a path, or a citation of a line in one.
pub fn path_and_line(wanted: &str) -> (&str, Option<u64>) {
    match Reference::split_line(wanted) {
        Some((path, line)) if !Path::new(wanted).exists() => (path, Some(line)),
        _ => (wanted, None),
    }
}

impl Reader {
    /// `None` if the catalog or the index in `catalog_folder` has to be built first.
    pub fn open(context: &Context, catalog_folder: &Path) -> Result<Option<Reader>> {
        context.secrets.prepare();
        let settings = &context.settings;
        let store = Store::open(&settings.archive)?.with_reserve(settings.reserve);
        let query = xscript_query::Archive::open_indexed(&settings.archive, catalog_folder).ok();
        Ok(query.map(|query| Reader { query: query.with_secrets(context.secrets), store }))
    }

    pub fn view(&self) -> View<'_> {
        View { store: &self.store, index: self.query.index() }
    }

    /// Every session, newest first, in the state that it is in now rather than at the last capture.
    pub fn current_sessions(&self, settings: &Settings) -> Result<Vec<Session>> {
        let look = |index: &_| xscript_archive::changed_states(settings, index);
        let (states, sessions) = xscript_archive::beside(self.query.index(), look, || {
            self.query.sessions(&xscript_query::Filter::default())
        });
        let (states, mut sessions) = (states?, sessions?);
        if !states.is_empty() {
            sessions.iter_mut().for_each(|session| session.state = session.state_by(&states));
        }
        Ok(sessions)
    }

    pub fn note_unread(&self) -> Result<()> {
        let unread = self.query.index().unread_sessions()?;
        if unread == 0 {
            return Ok(());
        }
        let why = if self.view().has_daemon() {
            "the service is working on that"
        } else {
            "`xscriptd sync` says why"
        };
        note!("Not indexed yet, and so without a title or search hits: {}; {why}.", count(unread, "session"));
        Ok(())
    }

    /// Reads a citation, or the path that an archived file has or had.
    pub fn resolve(&self, wanted: &str) -> Result<Reference> {
        let (path, line) = path_and_line(wanted);
        let is_on_disk = looks_like_path(path) && Path::new(path).is_file();
        if is_on_disk && let Some(reference) = self.at_path(path, line)? {
            return Ok(reference);
        }
        match self.query.resolve(wanted) {
            Err(error) if looks_like_path(path) => Ok(self.at_path(path, line)?.ok_or(error)?),
            cited => Ok(cited?),
        }
    }

    fn at_path(&self, path: &str, line: Option<u64>) -> Result<Option<Reference>> {
        let Some(file) = self.query.file_at(&absolute(Path::new(path))?)? else { return Ok(None) };
        Ok(Some(Reference { source: self.query.source(&file)?, line }))
    }

    pub fn session(&self, wanted: &str) -> Result<Session> {
        let file = self.query.file(&self.resolve(wanted)?.source)?;
        let id = file.session.with_context(|| format!("{wanted} belongs to no session"))?;
        Ok(self.query.session(&format!("{}:{id}", file.agent))?)
    }

    /// The version that a citation among `wanted` asks to have back.
    pub fn cited_version(&self, wanted: &[String]) -> Result<Option<usize>> {
        for citation in wanted {
            let source = self.resolve(citation)?.source;
            if source.version.is_some() {
                anyhow::ensure!(
                    wanted.len() == 1,
                    "cannot restore {citation} along with others; give it alone"
                );
                anyhow::ensure!(
                    source.part.is_none(),
                    "cannot restore {citation}: only a main transcript comes back in a chosen version; `xscriptd cat` prints this one"
                );
                return Ok(source.version);
            }
        }
        Ok(None)
    }
}
