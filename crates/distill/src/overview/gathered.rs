//! Gathers the notes of sessions, and collapses those that forks and repeats have in common.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;
use xscript_query::{Archive, Basis, Conversation, Error, Filter, Session, Source};

use super::marks::Mark;
use crate::brief::Findings;
use crate::notes::{Kind, Note, PASSING, Terms};

/// More than any page has room for. A filter on time reaches the rest.
const MOST_SESSIONS: usize = 500;

/// A note among those of other sessions.
#[derive(Clone, Debug, Serialize)]
pub struct DatedNote {
    #[serde(flatten)]
    pub note: Note,
    /// The id of the session that its lines are in.
    pub session: String,
    pub time: Timestamp,
    /// Its first line, as `SOURCE:LINE`.
    pub citation: String,
    /// The name of the session's project.
    pub project: String,
    /// How many notes said the same.
    pub times: usize,
}

/// Something that a session set out to do, decided or did.
#[derive(Clone, Debug)]
pub(super) struct Deed {
    pub(super) text: String,
    pub(super) citation: String,
    pub(super) time: Timestamp,
}

/// A session, as a page of many tells of it.
#[derive(Clone, Debug, Serialize)]
pub struct Worked {
    #[serde(flatten)]
    pub session: Session,
    /// Where it begins in earnest, as `SOURCE:LINE`.
    pub citation: String,
    #[serde(skip)]
    pub(super) deeds: Vec<Deed>,
    #[serde(skip)]
    pub(super) commits: usize,
    /// The time of its first request, which a copy shares.
    #[serde(skip)]
    began: Timestamp,
    #[serde(skip)]
    pub(super) basis: Option<Basis>,
}

/// All that is known of some sessions, newest first.
#[derive(Clone, Debug, Default)]
pub struct Gathered {
    pub sessions: Vec<Worked>,
    /// How many older ones were not.
    pub unread: usize,
    /// Without what has been taken up since.
    pub notes: Vec<DatedNote>,
    pub marks: Vec<Mark>,
    /// Who merged the notes and how far that can be trusted, if a model did.
    pub provenance: Option<String>,
    /// Why the sessions could not be compared with the repository.
    pub trouble: Option<String>,
}

/// Whether a person began it, and it got further than a greeting.
pub fn has_substance(session: &Session) -> bool {
    let has_subject = session.title.as_deref().is_some_and(|title| !xscript_agents::is_slight(title));
    let has_turns = session.assistant_turns + session.human_turns > 0;
    session.is_by_person() && has_turns && (has_subject || session.tool_calls > 5)
}

fn time_at(times: &[(u64, Timestamp)], line: u64) -> Option<Timestamp> {
    times[..times.partition_point(|(known, _)| *known <= line)].last().map(|(_, time)| *time)
}

pub(super) fn dated(note: Note, conversation: &Conversation<'_>, times: &[(u64, Timestamp)]) -> DatedNote {
    let session = conversation.session();
    let line = note.lines.first().copied().unwrap_or(1);
    let last = note.lines.last().filter(|_| note.source.is_none());
    let time = last.and_then(|&line| time_at(times, line)).unwrap_or(session.started);
    let source = note.source.clone().unwrap_or_else(|| conversation.source().to_string());
    DatedNote {
        session: note.source.as_deref().map_or(session.id.clone(), |source| Source::parse(source).session),
        time,
        citation: format!("{source}:{line}"),
        project: session.project_name().to_owned(),
        times: 1,
        note,
    }
}

/// Keeps the newest of those that say the same. Of copies, that is the one in the session which had it first.
fn collapsed(notes: Vec<DatedNote>) -> Vec<DatedNote> {
    let mut kept: Vec<(DatedNote, Terms)> = Vec::new();
    let mut by_term: HashMap<(Kind, String), Vec<usize>> = HashMap::new();
    for dated in notes {
        let terms = dated.note.terms();
        let mut keys: Vec<_> = terms.iter().map(|term| (dated.note.kind, term.clone())).collect();
        keys.push((dated.note.kind, dated.note.text.clone()));
        let is_same = |&&index: &&usize| {
            let (other, theirs) = &kept[index];
            let is_alike = terms.len() >= 4 && terms.are_within(theirs, 85) && theirs.are_within(&terms, 85);
            other.project == dated.project && (other.note.text == dated.note.text || is_alike)
        };
        // A note that has most of the terms has one of any few, so the rarest will do.
        let mut lists: Vec<&Vec<usize>> = keys.iter().filter_map(|key| by_term.get(key)).collect();
        lists.sort_by_key(|list| list.len());
        match lists.into_iter().take(terms.len() / 5 + 2).flatten().find(is_same).copied() {
            Some(index) => kept[index].0.times += usize::from(kept[index].0.time != dated.time),
            None => {
                keys.into_iter().for_each(|key| by_term.entry(key).or_default().push(kept.len()));
                kept.push((dated, terms));
            }
        }
    }
    kept.into_iter().map(|(dated, _)| dated).collect()
}

impl Gathered {
    /// Of the sessions that pass `filter`, within its times. `with_models` takes a model's brief where one is kept.
    pub(super) fn notes_of(archive: &Archive, filter: &Filter, with_models: bool) -> Result<Gathered, Error> {
        let mut sessions = archive.sessions(filter)?;
        sessions.retain(has_substance);
        let unread = sessions.len().saturating_sub(MOST_SESSIONS);
        sessions.truncate(MOST_SESSIONS);
        let mut gathered = Gathered { unread, ..Gathered::default() };
        for session in sessions {
            let conversation = archive.conversation(&archive.cite(&session)?)?;
            gathered.add(&conversation, Some(&Findings::of(&conversation)?), with_models)?;
        }
        gathered.notes.retain(|dated| filter.includes(dated.time));
        Ok(gathered.settled())
    }

    pub(super) fn add(
        &mut self,
        conversation: &Conversation<'_>,
        findings: Option<&Findings>,
        with_models: bool,
    ) -> Result<(), Error> {
        let kept = if with_models { conversation.kept_brief()? } else { None };
        let times = conversation.times()?;
        let notes = findings.map(|findings| findings.notes(conversation, kept.as_ref())).unwrap_or_default();
        let notes: Vec<DatedNote> = notes.into_iter().map(|note| dated(note, conversation, &times)).collect();
        let source = conversation.source();
        let is_deed = |it: &&DatedNote| {
            !matches!(it.note.kind, Kind::Open | Kind::Rejected) && it.note.source.is_none()
        };
        let deed = |it: &DatedNote| Deed {
            text: it.note.text.clone(),
            citation: it.citation.clone(),
            time: it.time,
        };
        let mut deeds: Vec<Deed> = notes.iter().filter(is_deed).map(deed).collect();
        let citation = deeds.first().map_or(source.at(1).to_string(), |deed| deed.citation.clone());
        let began = deeds.first().map_or(conversation.session().started, |deed| deed.time);
        let commits = findings.map(Findings::commits).unwrap_or_default();
        deeds.extend(commits.iter().filter(|commit| commit.place.source.is_none()).map(|commit| Deed {
            text: format!("commit {}", commit.text),
            citation: source.at(commit.place.line).to_string(),
            time: time_at(&times, commit.place.line).unwrap_or(conversation.session().started),
        }));
        let mut session = conversation.session().clone();
        if !with_models && session.title_by.take().is_some() {
            session.title = conversation.own_title();
        }
        self.sessions.push(Worked {
            session,
            citation,
            deeds,
            began,
            commits: commits.len(),
            basis: conversation.basis(source),
        });
        self.notes.extend(notes);
        Ok(())
    }

    /// Of a session and its copies, only the one that was used last.
    pub fn without_forks(&self) -> impl Iterator<Item = &Worked> {
        let mut seen = HashSet::new();
        self.sessions.iter().filter(move |it| seen.insert((&it.session.title, &it.session.cwd, it.began)))
    }

    pub(super) fn settled(mut self) -> Gathered {
        let order = |session: &Session| (session.parent.is_some(), session.updated);
        let orders: HashMap<&str, _> =
            self.sessions.iter().map(|it| (&*it.session.id, order(&it.session))).collect();
        self.notes.sort_by_key(|it| {
            (std::cmp::Reverse(it.time), it.note.source.is_some(), orders.get(&*it.session).copied())
        });
        let mut latest: HashMap<&str, &str> = HashMap::new();
        self.sessions
            .iter()
            .for_each(|it| _ = latest.entry(it.session.project_name()).or_insert(&it.session.id));
        let has_passed = |it: &DatedNote| {
            it.note.kind == Kind::Open
                && it.note.weight <= PASSING
                && latest.get(&*it.project) != Some(&&*it.session)
        };
        self.notes.retain(|dated| !has_passed(dated));
        self.notes = collapsed(self.notes);
        self
    }
}
