//! A note as its readers get it: with its state, and citations that hold on this machine.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use xscript_ledger::{Author, Closing, Form, Kind, NoteId, Reading, Review, Weight};

use crate::{Citation, Session};

/// The headings over the notes of the rules. Each claims no more than the records prove.
pub const RECORDED: [(&str, &[Form]); 6] = [
    ("What was asked and said", &[Form::Request]),
    ("Questions, and the person's answers", &[Form::Answer]),
    ("Where the person stopped the agent", &[Form::Stop]),
    ("To-dos, plans and questions at the end", &[Form::LooseEnd, Form::Cancelled]),
    ("How it ended", &[Form::Ending]),
    ("Commits", &[Form::Commit]),
];

#[derive(Clone, Debug)]
pub struct Quoted {
    pub citation: Citation,
    pub speaker: String,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct ClosedBy {
    pub state: Closing,
    pub by: Author,
    pub commit: Option<String>,
    /// That of the later note which shows it.
    pub citation: Option<Citation>,
}

#[derive(Clone, Debug)]
pub struct Note {
    pub id: NoteId,
    pub kind: Kind,
    /// `None` unless it is by the rules.
    pub form: Option<Form>,
    pub text: String,
    pub other_options: Vec<String>,
    pub by: Author,
    pub time: Timestamp,
    /// The latest time of it and the notes that it stands for. Only what is later can close it.
    pub last_said: Timestamp,
    pub session: Arc<Session>,
    pub part: Option<String>,
    /// Its first line.
    pub citation: Citation,
    pub quotes: Arc<[Quoted]>,
    pub weight: Weight,
    pub closed_by: Option<Box<ClosedBy>>,
    /// The note that stands for it on a page of many sessions.
    pub same_as: Option<NoteId>,
    /// The first lines of the notes that it stands for.
    pub joined: Vec<Citation>,
    /// The person, or else an agent, if one has said how it stands.
    pub settled_by: Option<Author>,
    /// Whether it is by the rules, and a model's notes of the same lines take its place.
    pub is_covered: bool,
}

impl Note {
    pub fn holds(&self) -> bool {
        self.closed_by.is_none()
    }

    pub fn state(&self) -> &'static str {
        self.closed_by.as_ref().map_or("holds", |closed| closed.state.name())
    }

    pub fn is_major(&self) -> bool {
        self.weight == Weight::Major
    }

    /// Whether it has a place among the notes of other sessions, open or closed.
    pub fn stands_alone(&self) -> bool {
        !self.is_covered && self.same_as.is_none() && self.part.is_none()
    }

    /// Its text, with who added it if it was not taken from the transcript.
    pub fn signed_text(&self) -> String {
        match self.by {
            Author::Person => format!("{} (noted by the person)", self.text),
            Author::Agent => format!("{} (added by an agent)", self.text),
            Author::Rules | Author::Model(_) => self.text.clone(),
        }
    }

    pub fn last_line(&self) -> u64 {
        self.quotes.iter().map(|quote| quote.citation.line).max().unwrap_or(self.citation.line)
    }

    /// Each line that it rests on, once.
    pub fn citations(&self) -> Vec<Citation> {
        let mut citations = vec![self.citation.clone()];
        for quote in self.quotes.iter() {
            if !citations.contains(&quote.citation) {
                citations.push(quote.citation.clone());
            }
        }
        citations
    }

    /// What a list of hits says of it: its id, who took it, and how it stands.
    pub fn tag(&self) -> String {
        let mut facts = vec![self.id.to_string()];
        match self.by {
            Author::Rules => facts.push("as recorded".into()),
            _ => facts.push(format!("by {}", self.by.name())),
        }
        match (self.fate(&Citation::to_string), self.weight) {
            (Some(fate), _) => facts.push(fate),
            (None, Weight::Major) => facts.push("major".into()),
            (None, Weight::Minor) => facts.push("minor".into()),
            (None, Weight::Unweighed) => {}
        }
        format!("({})", facts.join("; "))
    }

    /// How and why it was closed, in a few words. `cite` makes the label of a citation.
    pub fn fate(&self, cite: &dyn Fn(&Citation) -> String) -> Option<String> {
        let ClosedBy { state, by, commit, citation } = self.closed_by.as_deref()?;
        if *by == Author::Rules {
            return Some("superseded, since its lines were rewound".into());
        }
        let by = if by.is_model() { by.name().to_owned() } else { format!("the {}", by.name()) };
        let commit = commit.as_ref().map(|hash| format!(", by commit {hash:.8}"));
        let proof = commit.or(citation.as_ref().map(|citation| format!(", by {}", cite(citation))));
        Some(format!("{}, says {by}{}", state.name(), proof.unwrap_or_default()))
    }
}

/// The last time that a model read a transcript.
#[derive(Clone, Debug)]
pub struct ModelReading {
    pub session: Arc<Session>,
    pub part: Option<String>,
    pub model: String,
    pub at: Timestamp,
    pub reading: Reading,
    /// Whether the conversation has gone on since.
    pub is_stale: bool,
}

/// All that is noted of some sessions.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// Oldest first.
    pub notes: Vec<Note>,
    pub readings: Vec<ModelReading>,
    /// The last of each project, by its name.
    pub reviews: HashMap<String, Review>,
    pub(super) latest: Option<Timestamp>,
}

impl Notes {
    /// The time for new entries. It follows all that are known, even if another machine's clock is ahead.
    pub fn next_time(&self) -> Timestamp {
        let after = self.latest.and_then(|time| time.checked_add(jiff::SignedDuration::from_millis(1)).ok());
        Timestamp::now().max(after.unwrap_or_default())
    }

    pub(super) fn in_order(mut self) -> Notes {
        self.notes.sort_by_key(|note| (note.time, note.last_line()));
        self
    }

    /// As they would be had no model ever run.
    pub fn without_models(mut self) -> Notes {
        self.notes.retain(|note| !note.by.is_model());
        self.notes.iter_mut().for_each(|note| note.is_covered = false);
        Notes { notes: self.notes, latest: self.latest, ..Notes::default() }
    }

    /// Only those of one transcript.
    pub fn of(&self, session: &Session, part: Option<&str>) -> Notes {
        let is_its = |other: &Session, of: &Option<String>| {
            other.id == session.id && other.agent == session.agent && of.as_deref() == part
        };
        Notes {
            notes: self.notes.iter().filter(|it| is_its(&it.session, &it.part)).cloned().collect(),
            readings: self.readings.iter().filter(|it| is_its(&it.session, &it.part)).cloned().collect(),
            reviews: self.reviews.clone(),
            latest: self.latest,
        }
    }
}
