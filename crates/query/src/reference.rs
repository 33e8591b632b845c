//! From a file to how it is cited, and back. Whatever is written here must be read here.

use xscript_agents::Role;
use xscript_index::{IndexedFile, SessionKey};
use xscript_store::{FileKey, VersionId};

use crate::citation::split_version;
use crate::{Agent, Archive, Error, File, Reference, Session, Source};

/// More than any id has, and a bound on the ways to read a text.
const MOST_SLASHES: usize = 32;

pub(crate) struct Found {
    /// With the whole id and the whole name of the part.
    reference: Reference,
    pub(crate) agent: Agent,
    /// `None` for a file of no session, such as a plan.
    pub(crate) session: Option<Session>,
    pub(crate) file: IndexedFile,
}

impl Found {
    pub(crate) fn version_index(&self) -> Result<usize, Error> {
        let versions = &self.file.versions;
        let index = match self.reference.source.version {
            Some(number) => number.checked_sub(1).filter(|&index| index < versions.len()),
            None => versions.iter().position(|version| Some(version) == self.file.best()),
        };
        index.ok_or_else(|| Error::NotInSession {
            wanted: self.reference.source.to_string(),
            choices: format!("its versions are 1 to {}", versions.len()),
        })
    }
}

/// Every way to take `text` apart, those with the longest id first.
fn readings(text: &str, line: Option<u64>) -> Vec<Reference> {
    let mut names = vec![(text, None)];
    names.extend(split_version(text).map(|(name, version)| (name, Some(version))));
    let mut sources = Vec::new();
    for (name, version) in names {
        sources.push(Source { version, ..Source::of(name) });
        for (slash, _) in name.rmatch_indices('/').take(MOST_SLASHES) {
            sources.push(Source {
                part: Some(name[slash + 1..].into()),
                version,
                ..Source::of(&name[..slash])
            });
        }
    }
    sources.into_iter().map(|source| Reference { source, line }).collect()
}

fn short_name(file: &IndexedFile) -> &str {
    let name = file.key.name.rsplit('/').next().unwrap_or_default();
    name.strip_suffix(".jsonl").unwrap_or(name)
}

/// What one of a session's `files` is called: the last part of its name, unless another has the same.
pub(crate) fn part_name<'a>(file: &'a IndexedFile, files: &[IndexedFile]) -> &'a str {
    let name = short_name(file);
    let is_shared = files.iter().any(|other| other.key != file.key && short_name(other) == name);
    if is_shared { &file.key.name } else { name }
}

impl Archive {
    /// Reads a citation as any command prints it, or as much of one as names a session. A unique prefix will do
    /// for the id and for a transcript's part.
    pub fn resolve(&self, text: &str) -> Result<Reference, Error> {
        let bare = text.trim().trim_start_matches('[').trim_end_matches(']');
        let mut all = Vec::new();
        for text in [text].into_iter().chain((bare != text).then_some(bare)) {
            all.extend(readings(text, None));
            if let Some((rest, line)) = Reference::split_line(text) {
                all.extend(readings(rest, Some(line)));
            }
        }
        Ok(self.first_found(&all)?.reference)
    }

    /// The file of a source, with all its versions.
    pub fn file(&self, source: &Source) -> Result<File, Error> {
        let file = self.describe(self.find(source)?.file)?;
        file.ok_or_else(|| Error::UnknownSession { wanted: source.to_string(), similar: Vec::new() })
    }

    /// The number and the length of the version that `source` means.
    #[doc(hidden)]
    pub fn version_of(&self, source: &Source) -> Result<(usize, u64), Error> {
        let found = self.find(source)?;
        let index = found.version_index()?;
        Ok((index + 1, found.file.versions[index].info.size))
    }

    /// The same source in a form that goes on meaning these lines, whatever the session gains later.
    #[doc(hidden)]
    pub fn pinned(&self, source: &Source) -> Result<Source, Error> {
        let found = self.find(source)?;
        let version = Some(found.version_index()? + 1);
        let (key, mut source) = (&found.file.key, found.reference.source);
        // Where a file can be forked, another can take its place as the session's main transcript.
        if found.agent.layout().id_for_forks(&key.session, &key.name).is_some() {
            let files = self.index.files_of(&key.agent, &key.session)?;
            source.part = Some(part_name(&found.file, &files).into());
        }
        Ok(Source { version, ..source })
    }

    pub(crate) fn find(&self, source: &Source) -> Result<Found, Error> {
        // `Source::parse` may have cut it in the wrong places.
        let mut all = vec![Reference { source: source.clone(), line: None }];
        all.extend(readings(&source.to_string(), None));
        self.first_found(&all)
    }

    /// The first reading that names a file by a whole id, or else by a prefix of one.
    fn first_found(&self, readings: &[Reference]) -> Result<Found, Error> {
        let mut matching = Vec::new();
        for reading in readings {
            let Source { agent, session: id, part, .. } = &reading.source;
            let mut sessions = self.sessions_called(id)?;
            sessions.retain(|session| agent.is_none_or(|agent| agent == session.agent));
            if let Ok([session]) = <[Session; 1]>::try_from(sessions) {
                matching.push((reading, session));
            } else if part.is_none()
                && let Some(found) = self.file_of_no_session(reading)?
            {
                return Ok(found);
            }
        }
        matching.sort_by_key(|(reading, session)| !reading.source.session.ends_with(&session.id));
        let mut failure = None;
        for (reading, session) in matching {
            match self.file_in(session, reading) {
                Err(error @ Error::NotInSession { .. }) => failure = failure.or(Some(error)),
                found => return found,
            }
        }
        // The last reading has the shortest id, which is likely to be the one that was meant.
        let wanted = readings.iter().rev().map(|it| it.source.session.as_str()).find(|id| !id.is_empty());
        match failure {
            Some(failure) => Err(failure),
            None => Err(self.no_single_session(wanted.unwrap_or_default())?),
        }
    }

    fn file_of_no_session(&self, reading: &Reference) -> Result<Option<Found>, Error> {
        for &agent in Agent::ALL {
            let name = reading.source.session.clone();
            let key = FileKey { agent: agent.name().into(), session: String::new(), name };
            let file = self.index.file(&key)?;
            if !file.versions.is_empty() {
                return Ok(Some(Found { reference: reading.clone(), agent, session: None, file }));
            }
        }
        Ok(None)
    }

    /// The main transcript, or the part that is named.
    fn file_in(&self, session: Session, reading: &Reference) -> Result<Found, Error> {
        let mut source = Source { version: reading.source.version, ..self.cite(&session)? };
        let agent = session.agent;
        let head = self.index.transcripts_of(agent.name(), &session.id)?.pop();
        let file = match (reading.source.part.as_deref(), head) {
            (None, Some(head)) => head,
            (part, head) => {
                let (name, file) = self.part_of(&session, part.unwrap_or_default())?;
                source.part = head.is_none_or(|head| head.key != file.key).then_some(name);
                file
            }
        };
        Ok(Found { reference: Reference { source, line: reading.line }, agent, session: Some(session), file })
    }

    /// The file with this name, or the only transcript whose name starts with it.
    fn part_of(&self, session: &Session, part: &str) -> Result<(String, IndexedFile), Error> {
        let files = self.index.files_of(session.agent.name(), &session.id)?;
        let transcripts =
            files.iter().filter(|file| matches!(file.role(), Role::Transcript | Role::Subagent));
        let starting: Vec<_> =
            transcripts.clone().filter(|file| short_name(file).starts_with(part)).collect();
        let file = files
            .iter()
            .find(|file| file.key.name == part)
            .or_else(|| files.iter().find(|file| short_name(file) == part))
            .or_else(|| <[_; 1]>::try_from(starting).ok().map(|[only]| only));
        let Some(file) = file else {
            let names: Vec<&str> = transcripts.map(|file| part_name(file, &files)).collect();
            let choices = format!("its parts are {}", names.join(", "));
            return Err(Error::NotInSession { wanted: format!("{}/{part}", session.id), choices });
        };
        Ok((part_name(file, &files).into(), file.clone()))
    }

    /// How the best version of a session's main transcript is cited.
    pub fn cite(&self, session: &Session) -> Result<Source, Error> {
        self.cite_id(session.agent.name(), &session.id)
    }

    pub(crate) fn cite_id(&self, owner: &str, id: &str) -> Result<Source, Error> {
        let mut source = Source::of(id);
        for &agent in Agent::ALL.iter().filter(|agent| agent.name() != owner) {
            if !self.index.catalog().transcript_keys(agent.name(), id)?.is_empty() {
                source.agent = owner.parse().ok();
            }
        }
        Ok(source)
    }

    /// How the best version of a file is cited.
    pub fn source(&self, file: &File) -> Result<Source, Error> {
        let source = self.source_of_version(file.best().id)?;
        source.ok_or_else(|| Error::UnknownSession {
            wanted: file.path.display().to_string(),
            similar: Vec::new(),
        })
    }

    pub(crate) fn session_of_version(&self, version: VersionId) -> Result<Option<SessionKey>, Error> {
        let file = self.index.catalog().owner_of(version)?;
        Ok(file.and_then(|file| SessionKey::of(&file.agent, &file.session)))
    }

    /// `None` if the version has been forgotten.
    pub(crate) fn source_of_version(&self, version: VersionId) -> Result<Option<Source>, Error> {
        let Some(owner) = self.index.catalog().owner_of(version)? else {
            return Ok(None);
        };
        self.source_of(&self.index.file(&owner)?, version).map(Some)
    }

    pub(crate) fn source_of(&self, file: &IndexedFile, version: VersionId) -> Result<Source, Error> {
        let key = &file.key;
        let is_best = file.best().is_none_or(|best| best.info.id == version);
        let index = file.versions.iter().position(|it| it.info.id == version);
        let version = if is_best { None } else { index.map(|index| index + 1) };
        if key.session.is_empty() {
            return Ok(Source { version, ..Source::of(&key.name) });
        }
        let mut source = Source { version, ..self.cite_id(&key.agent, &key.session)? };
        let head = self.index.catalog().transcript_keys(&key.agent, &key.session)?.pop();
        if head.as_ref() != Some(key) {
            let files = self.index.files_of(&key.agent, &key.session)?;
            source.part = Some(part_name(file, &files).into());
        }
        Ok(source)
    }
}
