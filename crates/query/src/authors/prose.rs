//! What was said in the session that did some work, and in the one that planned it.

use std::collections::BTreeMap;

use xscript_agents::{is_slight, unwrapped};
use xscript_index::{Done, Kind, Seen, SessionKey};
use xscript_store::VersionId;

use super::Author;
use crate::family::Families;
use crate::{Archive, Citation, Error, Filter, Session};

/// A plan is mostly carried out at once.
const MOST_SESSIONS_TRIED: usize = 30;
/// So much from the middle of a plan identifies it, whatever a client puts around it.
const SAMPLE_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    Person,
    /// A request that was not typed into the session, such as an approved plan.
    Relay,
    Agent,
    /// A plan, a list of to-dos or a question.
    Proposal,
}

#[derive(Clone, Debug)]
pub struct Said {
    pub citation: Citation,
    pub speaker: Speaker,
    pub text: String,
    /// Whether it came before the work.
    pub is_before: bool,
}

/// All the prose of one transcript.
#[derive(Clone, Debug)]
pub struct Prose {
    pub session: Session,
    pub said: Vec<Said>,
}

impl Archive {
    fn head_of(&self, session: &SessionKey) -> Result<Option<VersionId>, Error> {
        let transcripts = self.index.transcripts_of(session.agent.name(), &session.id)?;
        Ok(transcripts.last().and_then(|file| Some(file.best()?.info.id)))
    }

    /// Any version of a session may be the one that made an edit or started a subagent.
    pub(super) fn moments_of_every_version(&self, session: &SessionKey) -> Result<Vec<Seen>, Error> {
        let mut moments = self.index.moments_of(&self.store, session)?;
        for file in self.index.transcripts_of(session.agent.name(), &session.id)? {
            for version in &file.versions {
                self.index.cover(&mut moments, version.info.id)?;
            }
        }
        Ok(moments)
    }

    /// Where some work stands among the `moments` of the session that asked for it. A subagent's goes with the turn
    /// that started it. `started` is for one that has a session of its own, and not only a file.
    pub(super) fn turn_of(
        &self,
        work: Done,
        moments: &[Seen],
        started: Option<i64>,
    ) -> Result<Option<Done>, Error> {
        if moments.iter().any(|it| it.line_in(work.version).is_some()) {
            return Ok(Some(work));
        }
        let started = match started {
            Some(second) => Some(second),
            None => self.index.all_labels(work.version)?.iter().find_map(|(_, label)| label.second),
        };
        Ok(started.and_then(|second| Seen::place_at(moments, second)))
    }

    /// What was rewound is left out, unless the line of the `work` was too.
    fn said_in(
        &self,
        session: &Session,
        version: VersionId,
        work: Option<u64>,
        is_before: impl Fn(&xscript_index::Label) -> bool,
    ) -> Result<Vec<Said>, Error> {
        let Some(source) = self.source_of_version(version)? else { return Ok(Vec::new()) };
        let mut moments = self.index.moments_of(&self.store, &session.key())?;
        self.index.cover(&mut moments, version)?;
        let is_rewound = Seen::rewinds_in(&moments, version);
        let keeps_rewound = work.is_some_and(&is_rewound);
        let mut said = Vec::new();
        for of_block in
            self.index.all_labels(version)?.chunk_by(|(one, _), (next, _)| one.block == next.block)
        {
            let texts = self.index.texts(of_block[0].0.block)?;
            for (id, label) in of_block {
                if !keeps_rewound && is_rewound(label.line) {
                    continue;
                }
                let speaker = match label.kind {
                    Kind::Human => Speaker::Person,
                    Kind::Relayed => Speaker::Relay,
                    Kind::Assistant => Speaker::Agent,
                    Kind::Plan => Speaker::Proposal,
                    Kind::Command | Kind::Paths | Kind::Brief => continue,
                };
                let Some(text) = texts.get(id.index) else { continue };
                let text = self.secrets.apply(text).into_owned();
                said.push(Said {
                    citation: source.at(label.line),
                    speaker,
                    text,
                    is_before: is_before(label),
                });
            }
        }
        // A command's template follows what was typed into it.
        said.dedup_by(|next, typed| next.citation == typed.citation && next.speaker == Speaker::Relay);
        Ok(said)
    }

    /// The author once for each request under which it wrote some of the code, in order.
    pub fn by_request(&self, author: &Author) -> Result<Vec<Author>, Error> {
        let labels = self.index.all_labels(author.done.version)?;
        let requests = labels.iter().filter(|(_, it)| matches!(it.kind, Kind::Human | Kind::Relayed));
        let requests: Vec<u64> = requests.map(|(_, label)| label.line).collect();
        let turn_of = |done: &Done| requests.iter().filter(|line| **line < done.line).count();
        let mut turns = BTreeMap::from([(turn_of(&author.done), author.done)]);
        for done in author.edits.iter().filter(|done| done.version == author.done.version) {
            turns.entry(turn_of(done)).or_insert(*done);
        }
        Ok(turns.into_values().map(|done| Author { done, time: done.time(), ..author.clone() }).collect())
    }

    /// A subagent's work was asked for in the session that started it.
    pub fn prose_around(&self, author: &Author) -> Result<Prose, Error> {
        let mut families = Families::new(self);
        let (asker, started) = families.asker(&author.session.key())?;
        let session =
            families.session(&asker)?.map_or_else(|| author.session.clone(), |it| it.masked(self.secrets));
        let done = author.done;
        let transcripts = self.index.transcripts_of(session.agent.name(), &session.id)?;
        let said = if transcripts.iter().any(|file| file.version(done.version).is_some()) {
            self.said_in(&session, done.version, Some(done.line), |label| label.line < done.line)?
        } else if let Some(turn) = self.turn_of(done, &self.moments_of_every_version(&asker)?, started)? {
            self.said_in(&session, turn.version, Some(turn.line), |label| label.second <= done.second)?
        } else if let Some(head) = self.head_of(&asker)? {
            self.said_in(&session, head, None, |label| label.second <= done.second)?
        } else {
            Vec::new()
        };
        Ok(Prose { session, said })
    }

    /// The last request of substance before an author's work.
    pub fn request_before(&self, author: &Author) -> Result<Option<Said>, Error> {
        let mut requests = self.prose_around(author)?.said;
        requests.retain(|it| it.is_before && matches!(it.speaker, Speaker::Person | Speaker::Relay));
        let telling = requests.iter().rfind(|it| !is_slight(unwrapped(&it.text)));
        Ok(telling.or(requests.last()).map(|it| Said { text: unwrapped(&it.text).to_owned(), ..it.clone() }))
    }

    /// The earlier session of the same project that proposed `plan`. What led up to the plan counts as before the work.
    pub fn prose_of_planning(&self, session: &Session, plan: &str) -> Result<Option<Prose>, Error> {
        let start = plan.floor_char_boundary(plan.len() / 3);
        let sample = plan[start..plan.floor_char_boundary(start + SAMPLE_BYTES.min(plan.len() / 3))].trim();
        let mut earlier = self.sessions(&Filter::default())?;
        earlier.retain(|it| {
            it.project_name() == session.project_name()
                && it.started <= session.started
                && it.id != session.id
        });
        earlier.sort_by_key(|it| it.updated.duration_since(session.started).abs());
        for session in earlier.into_iter().take(MOST_SESSIONS_TRIED) {
            let Some(head) = self.head_of(&session.key())? else { continue };
            let mut said = self.said_in(&session, head, None, |_| false)?;
            let is_the_plan =
                |it: &Said| it.speaker == Speaker::Proposal && !sample.is_empty() && it.text.contains(sample);
            if let Some(place) = said.iter().rposition(is_the_plan) {
                said[..place].iter_mut().for_each(|it| it.is_before = true);
                return Ok(Some(Prose { session, said }));
            }
        }
        Ok(None)
    }
}
