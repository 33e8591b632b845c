//! Folds the entries of each project, with what the rules say of its sessions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use xscript_index::{Watcher, by_the_rules};
use xscript_ledger::{Author, Closing, Entry, Filed, Folded, Form, Kind, NoteId, Proof, Reading, fold};
use xscript_store::VersionId;

use super::evidence::Finder;
use super::note::{ClosedBy, ModelReading, Note, Notes, Quoted};
use crate::{Archive, Conversation, Error, Secrets, Session, Source};

const REWOUND: ClosedBy =
    ClosedBy { state: Closing::Superseded, by: Author::Rules, commit: None, citation: None };

const SESSIONS_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origins {
    /// What models and people have said, which is quicker to get.
    Ledger,
    LedgerAndRules,
}

struct Home {
    session: Arc<Session>,
    /// The others are there because a note can be joined to theirs, or closed by one.
    is_wanted: bool,
}

/// One project's entries.
struct Book<'a> {
    archive: Option<&'a Archive>,
    secrets: Secrets,
    homes: Vec<Home>,
    entries: Vec<Filed<usize>>,
}

impl<'a> Book<'a> {
    fn new(archive: Option<&'a Archive>, secrets: Secrets) -> Book<'a> {
        Book { archive, secrets, homes: Vec::new(), entries: Vec::new() }
    }

    fn add(&mut self, session: Arc<Session>, is_wanted: bool, mut entries: Vec<Entry>) -> Result<(), Error> {
        if let Some(archive) = self.archive {
            entries.extend(archive.index.entries_of(&session.key())?);
        }
        let home = self.homes.len();
        self.homes.push(Home { session, is_wanted });
        self.entries.extend(entries.into_iter().map(|entry| Filed { home, entry }));
        Ok(())
    }

    fn add_others(&mut self, noted: &[Session]) -> Result<(), Error> {
        let project =
            self.homes.first().map(|home| home.session.project_name().to_owned()).unwrap_or_default();
        let known: HashSet<_> = self.homes.iter().map(|home| home.session.key()).collect();
        let mut others = noted.iter().filter(|it| it.project_name() == project && !known.contains(&it.key()));
        others.try_for_each(|other| self.add(Arc::new(other.clone()), false, Vec::new()))
    }

    /// `None` if its session has been forgotten meanwhile.
    fn note(&self, finder: &mut Option<Finder<'_>>, folded: &Folded<usize>) -> Result<Option<Note>, Error> {
        let session = &self.homes[folded.home].session;
        let said = &folded.statement;
        let mask = |text: &String| self.secrets.apply(text).into_owned();
        let mut quotes = Vec::new();
        for quote in &said.quotes {
            let source = match finder {
                Some(finder) => finder.find(session, said, quote)?.map(|found| found.source),
                None => Some(Source::of(&session.id)),
            };
            let Some(source) = source else { return Ok(None) };
            quotes.push(Quoted {
                citation: source.at(quote.line),
                speaker: quote.speaker.clone(),
                text: mask(&quote.text),
            });
        }
        let Some(citation) = quotes.first().map(|quote| quote.citation.clone()) else { return Ok(None) };
        quotes.retain(|quote| !quote.text.is_empty());
        let mut closed_by = folded.closure.as_ref().map(|closure| ClosedBy {
            state: closure.state,
            by: closure.by.clone(),
            commit: if let Some(Proof::Commit(hash)) = &closure.proof { Some(hash.clone()) } else { None },
            citation: None,
        });
        // The person has rewound the conversation since a model read it.
        let is_voidable = folded.by.is_model() && folded.settled_by.is_none() && said.kind != Kind::Rejected;
        let mut time = said.time;
        if let Some(finder) = finder {
            if is_voidable && closed_by.is_none() && finder.is_taken_back(session, said)? {
                closed_by = Some(REWOUND);
            }
            if time.is_none() {
                time = finder.time(session, said)?;
            }
        }
        let time = time.unwrap_or(session.started);
        Ok(Some(Note {
            id: said.id.clone(),
            kind: said.kind,
            form: said.form,
            text: mask(&said.text),
            other_options: said.other_options.iter().map(mask).collect(),
            by: folded.by.clone(),
            time,
            last_said: time,
            session: session.clone(),
            part: folded.part.clone(),
            citation,
            quotes: quotes.into(),
            weight: folded.weight,
            closed_by: closed_by.map(Box::new),
            same_as: folded.same_as.clone(),
            joined: Vec::new(),
            settled_by: folded.settled_by.clone(),
            is_covered: false,
        }))
    }

    fn is_stale(&self, session: &Session, part: &Option<String>, reading: &Reading) -> Result<bool, Error> {
        if let Some(then) = reading.reach {
            let now = session.reach();
            return Ok(now.turns > then.turns || now.until > then.until);
        }
        let Some((archive, then)) = self.archive.zip(reading.basis.as_ref()) else { return Ok(false) };
        let Ok(found) = archive.find(&Source { part: part.clone(), ..archive.cite(session)? }) else {
            return Ok(true);
        };
        let Some(best) = found.file.best() else { return Ok(true) };
        let read = VersionId::parse(&then.version);
        let is_another =
            read != Some(best.info.id) && found.file.versions.iter().any(|it| Some(it.info.id) == read);
        Ok(is_another || best.info.size != then.bytes)
    }

    fn fold_into(mut self, all: &mut Notes, is_kept: fn(&Note) -> bool) -> Result<(), Error> {
        let ledger = fold(std::mem::take(&mut self.entries));
        let mut readings = HashMap::new();
        for Filed { home, entry } in ledger.readings.iter().filter(|it| self.homes[it.home].is_wanted) {
            let Some(reading) = entry.reading().cloned() else { continue };
            let session = self.homes[*home].session.clone();
            let is_stale = self.is_stale(&session, &entry.part, &reading)?;
            let model = entry.by.name().to_owned();
            let read =
                ModelReading { session, part: entry.part.clone(), model, at: entry.at, reading, is_stale };
            readings.insert((*home, &entry.part), read);
        }
        let mut joined: HashMap<&NoteId, Vec<&Folded<usize>>> = HashMap::new();
        // A brief of release 0.1.0 may not sort its claims, and then says nothing of what was rejected or is open.
        let mut sorted = HashSet::new();
        for folded in ledger.notes.values() {
            folded.same_as.iter().for_each(|root| joined.entry(root).or_default().push(folded));
            if folded.by.is_model() && folded.statement.kind != Kind::Decided {
                sorted.insert((folded.home, &folded.part));
            }
        }
        let mut finder = self.archive.map(Finder::new);
        let mut wanted: Vec<_> =
            ledger.notes.iter().filter(|(_, it)| self.homes[it.home].is_wanted).collect();
        // The finder keeps one session's moments at a time.
        wanted.sort_by_key(|(_, folded)| folded.home);
        if let Some(finder) = &mut finder {
            finder.look_up(wanted.iter().flat_map(|(_, folded)| &folded.statement.quotes))?;
        }
        for (id, folded) in wanted {
            let Some(mut note) = self.note(&mut finder, folded)? else { continue };
            for other in joined.get(id).into_iter().flatten() {
                let Some(other) = self.note(&mut finder, other)? else { continue };
                note.last_said = note.last_said.max(other.time);
                note.joined.push(other.citation);
            }
            if let Some(Proof::Note(proof)) = folded.closure.as_ref().and_then(|it| it.proof.as_ref())
                && let Some((closed_by, proof)) = note.closed_by.as_mut().zip(ledger.notes.get(proof))
            {
                closed_by.citation = self.note(&mut finder, proof)?.map(|proof| proof.citation);
            }
            let transcript = (folded.home, &folded.part);
            if let Some(read) = readings.get(&transcript)
                && sorted.contains(&transcript)
                && note.form.is_some_and(|form| form != Form::Commit)
                && note.settled_by.is_none()
            {
                note.is_covered =
                    !read.is_stale || read.reading.reach.is_some_and(|it| note.time <= it.until);
            }
            if is_kept(&note) {
                all.notes.push(note);
            }
        }
        all.readings.extend(readings.into_values());
        if let Some((home, review)) = self.homes.first().zip(ledger.review) {
            all.reviews.insert(home.session.project_name().to_owned(), review);
        }
        all.latest = all.latest.max(ledger.latest);
        Ok(())
    }
}

impl Archive {
    /// The sessions of which a model or a person has said anything.
    #[doc(hidden)]
    pub fn noted_sessions(&self) -> Result<Vec<Session>, Error> {
        let projects = self.projects()?;
        let _snapshot = self.index.snapshot()?;
        let mut sessions = Vec::new();
        for key in self.index.noted_sessions()? {
            let row = self.index.session(&key)?;
            sessions.extend(row.map(|row| Session::from_row(row, &projects).masked(self.secrets)));
        }
        Ok(sessions)
    }

    /// The notes of these sessions. What a fork has copied from another of them is there once.
    #[doc(hidden)]
    pub fn notes(&self, sessions: &[Session], origins: Origins) -> Result<Notes, Error> {
        self.notes_where(&Vec::from_iter(sessions.iter().cloned().map(Arc::new)), origins, |_| true)
    }

    #[doc(hidden)]
    pub fn notes_where(
        &self,
        sessions: &[Arc<Session>],
        origins: Origins,
        is_kept: fn(&Note) -> bool,
    ) -> Result<Notes, Error> {
        let mut projects: BTreeMap<&str, Vec<&Arc<Session>>> = BTreeMap::new();
        sessions.iter().for_each(|session| projects.entry(session.project_name()).or_default().push(session));
        let noted = self.noted_sessions()?;
        let mut notes = Notes::default();
        for mut sessions in projects.into_values() {
            sessions.sort_by_key(|session| (session.parent.is_some(), session.updated, &session.id));
            let mut book = Book::new(Some(self), self.secrets);
            for batch in sessions.chunks(SESSIONS_AT_ONCE) {
                let keys: Vec<_> = batch.iter().map(|session| session.key()).collect();
                let moments = match origins {
                    Origins::Ledger => vec![Vec::new(); batch.len()],
                    Origins::LedgerAndRules => self.index.moments_of_each(&self.store, &keys)?,
                };
                let _snapshot = self.index.snapshot()?;
                for (session, moments) in batch.iter().zip(moments) {
                    book.add(Arc::clone(session), true, by_the_rules(&moments))?;
                }
            }
            book.add_others(&noted)?;
            book.fold_into(&mut notes, is_kept)?;
        }
        Ok(notes.in_order())
    }
}

impl Conversation<'_> {
    /// Whether it is the one that stands for its session. The notes of the rules on any other cannot be corrected.
    #[doc(hidden)]
    pub fn is_main(&self) -> bool {
        self.archive.is_some() && self.source().part.is_none() && self.source().version.is_none()
    }

    /// For a subagent, an older version or a stray file, which the index has not watched.
    fn watch(&self) -> Result<Vec<Entry>, Error> {
        let mut watcher = Watcher::default();
        let mut abandoned = HashSet::new();
        for entry in self.read_from(self.earlier_sources().count(), 0, true) {
            let entry = entry?;
            if entry.abandoned {
                abandoned.insert(entry.event.line);
            }
            watcher.add(&entry.event);
        }
        let version = self.extent_of(self.source()).map(|(version, _)| version);
        let moments = watcher.finish(version, |line| abandoned.contains(&line));
        let part = &self.source().part;
        Ok(by_the_rules(&moments).into_iter().map(|entry| Entry { part: part.clone(), ..entry }).collect())
    }

    /// Its notes, as they are once `new` entries have been kept.
    #[doc(hidden)]
    pub fn notes(&self, origins: Origins, new: &[Entry]) -> Result<Notes, Error> {
        let session = self.session();
        let mut entries = match (origins, self.archive) {
            (Origins::Ledger, _) => Vec::new(),
            (_, Some(archive)) if self.is_main() => {
                by_the_rules(&archive.index.moments_of(&archive.store, &session.key())?)
            }
            _ => self.watch()?,
        };
        entries.extend_from_slice(new);
        let mut book = Book::new(self.archive, self.secrets);
        book.add(Arc::new(session.clone()), true, entries)?;
        if let Some(archive) = self.archive {
            book.add_others(&archive.noted_sessions()?)?;
        }
        let mut notes = Notes::default();
        book.fold_into(&mut notes, |_| true)?;
        Ok(notes.in_order().of(session, self.source().part.as_deref()))
    }
}
