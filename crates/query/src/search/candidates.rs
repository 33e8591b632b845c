//! Gathers the passages worth ranking: the index's best matches, with the copies in forks collapsed.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

use jiff::Timestamp;
use xscript_agents::Role;
use xscript_index::{Kind, Label, Match, Matches, PassageId, SessionKey};
use xscript_store::{FileKey, VersionId};

use crate::family::Families;
use crate::{Archive, Error, Filter, Session};

/// How many candidates may be from one family of sessions, for each hit that is wanted.
const PER_HIT_AND_FAMILY: usize = 3;
const BLOCKS_KEPT: usize = 1024;

pub(super) struct Origin {
    pub(super) version: VersionId,
    pub(super) session: Session,
    file: FileKey,
    pub(super) family: String,
    pub(super) is_subagent: bool,
    /// The share of the query that occurs anywhere in it.
    pub(super) coverage: f64,
    /// How many forks away from the first session of its family it is.
    depth: usize,
}

#[derive(Clone)]
pub(super) struct Candidate {
    /// Its place in the order of gathering. A copy that is shown instead of it has the same.
    pub(super) number: usize,
    pub(super) origin: Rc<Origin>,
    /// `None` for a title.
    pub(super) id: Option<PassageId>,
    pub(super) label: Label,
    pub(super) score: f64,
    pub(super) coverage: f64,
    /// Whether the model went on to say more before the person replied.
    pub(super) is_mid_turn: bool,
}

impl Candidate {
    pub(super) fn is_call(&self) -> bool {
        matches!(self.label.kind, Kind::Command | Kind::Paths)
    }

    pub(super) fn text(&self, archive: &Archive) -> Result<String, Error> {
        let title = || Ok(self.origin.session.title.clone().unwrap_or_default());
        self.id.map_or_else(title, |id| Ok(archive.index.text_of(id)?))
    }

    /// The same words later in one file are another turn; in another file of the family, they are a copy.
    fn may_be_copy_of(&self, other: &Candidate) -> bool {
        let is_elsewhere = self.origin.version != other.origin.version;
        let is_alike = self.label.kind == other.label.kind && (self.is_call() || is_elsewhere);
        self.label.length == other.label.length && (is_alike || self.took(other) || other.took(self))
    }

    /// A message that was archived while it was queued is told again when the agent takes it.
    fn took(&self, queued: &Candidate) -> bool {
        self.label.kind == Kind::Human
            && queued.label.kind == Kind::Relayed
            && self.origin.version == queued.origin.version
    }
}

pub(super) fn time_of(label: Label) -> Option<Timestamp> {
    label.second.and_then(|second| Timestamp::from_second(second).ok())
}

pub(super) struct Gatherer<'a> {
    archive: &'a Archive,
    filter: &'a Filter,
    matches: &'a Matches,
    /// The places among `matches` of those that have not been taken yet.
    waiting: VecDeque<usize>,
    candidates: Vec<Candidate>,
    /// The places among `candidates` of each family's passages.
    by_family: HashMap<String, Vec<usize>>,
    families: Families<'a>,
    /// `None` where the filter rules the session out.
    origins: HashMap<VersionId, Option<Rc<Origin>>>,
    versions: HashMap<i64, Option<VersionId>>,
    blocks: HashMap<i64, Vec<Label>>,
    digests: HashMap<i64, Vec<u64>>,
    hasher: RandomState,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(archive: &'a Archive, filter: &'a Filter, matches: &'a Matches) -> Gatherer<'a> {
        Gatherer {
            archive,
            filter,
            matches,
            waiting: (0..matches.rows.len()).collect(),
            candidates: Vec::new(),
            by_family: HashMap::new(),
            families: Families::new(archive),
            origins: HashMap::new(),
            versions: HashMap::new(),
            blocks: HashMap::new(),
            digests: HashMap::new(),
            hasher: RandomState::new(),
        }
    }

    /// Of several copies, the one that is shown is in the best version of the session that had it first.
    fn precedes(&self, one: &Origin, other: &Origin) -> Result<bool, Error> {
        if one.version == other.version {
            return Ok(false);
        }
        let order = |it: &Origin| {
            let is_best =
                self.archive.index.file(&it.file)?.best().is_none_or(|best| best.info.id == it.version);
            Ok::<_, Error>((!is_best, it.depth, it.session.started, it.session.updated))
        };
        Ok(order(one)? < order(other)?)
    }

    fn look_up(&mut self, version: VersionId) -> Result<Option<Origin>, Error> {
        let index = &self.archive.index;
        let Some(file) = index.catalog().owner_of(version)? else { return Ok(None) };
        let Ok(agent) = file.agent.parse() else { return Ok(None) };
        let key = SessionKey { agent, id: file.session.clone() };
        let Some(session) = self.families.session(&key)? else { return Ok(None) };
        if !self.archive.passes_at_any_time(self.filter, &session)? {
            return Ok(None);
        }
        let (family, depth) = self.families.family(&key)?;
        let is_subagent =
            !session.is_by_person() || (!file.is_own() && agent.layout().role(&file.name) == Role::Subagent);
        let coverage = self.matches.coverage(index.terms_in(self.matches, version)?);
        Ok(Some(Origin { version, session, file, family, is_subagent, coverage, depth }))
    }

    fn origin_of(&mut self, found: Match) -> Result<Option<Rc<Origin>>, Error> {
        let index = &self.archive.index;
        let version = match found {
            Match::Passage(PassageId { block, .. }) => match self.versions.get(&block) {
                Some(version) => *version,
                None => *self.versions.entry(block).or_insert(index.placement(block)?.map(|it| it.version)),
            },
            Match::Title(title) => {
                let key = index.titled(title)?;
                let files = key.map(|key| index.transcripts_of(key.agent.name(), &key.id)).transpose()?;
                files.and_then(|files| Some(files.last()?.best()?.info.id))
            }
        };
        let Some(version) = version else { return Ok(None) };
        if !self.origins.contains_key(&version) {
            let origin = self.look_up(version)?.map(Rc::new);
            self.origins.insert(version, origin);
        }
        Ok(self.origins.get(&version).cloned().flatten())
    }

    /// The passage's label, and whether it is in mid-turn.
    fn label(&mut self, version: VersionId, id: PassageId) -> Result<Option<(Label, bool)>, Error> {
        let index = &self.archive.index;
        if !self.blocks.contains_key(&id.block) {
            if self.blocks.len() >= BLOCKS_KEPT {
                self.blocks.clear();
            }
            self.blocks.insert(id.block, index.labels(version, id.block)?);
        }
        let Some([label, rest @ ..]) = self.blocks.get(&id.block).and_then(|block| block.get(id.index..))
        else {
            return Ok(None);
        };
        let next = match rest.iter().map(|it| it.kind).find(|kind| kind.is_prose()) {
            _ if !label.kind.is_proposal() => None,
            None => index.neighbour(version, id, true)?.map(|(_, next)| next.kind),
            kind => kind,
        };
        Ok(Some((*label, next.is_some_and(Kind::is_proposal))))
    }

    fn digest(&mut self, id: Option<PassageId>) -> Result<Option<u64>, Error> {
        let Some(PassageId { block, index }) = id else { return Ok(None) };
        if !self.digests.contains_key(&block) {
            let texts = self.archive.index.texts(block)?;
            self.digests.insert(block, texts.iter().map(|text| self.hasher.hash_one(text)).collect());
        }
        Ok(self.digests.get(&block).and_then(|digests| digests.get(index)).copied())
    }

    fn copy_of(&mut self, new: &Candidate) -> Result<Option<usize>, Error> {
        let siblings = self.by_family.get(&new.origin.family).into_iter().flatten().copied();
        let alike: Vec<usize> =
            siblings.filter(|&index| new.may_be_copy_of(&self.candidates[index])).collect();
        for index in alike {
            if self.digest(new.id)? == self.digest(self.candidates[index].id)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// `None` if it is outside the times asked for.
    fn candidate(&mut self, row: usize, origin: Rc<Origin>) -> Result<Option<Candidate>, Error> {
        let scored = self.matches.rows[row];
        let (id, labelled) = match scored.found() {
            Match::Passage(id) => (Some(id), self.label(origin.version, id)?),
            // A title is cited as the first line, and so has the time of that.
            Match::Title(_) => {
                let second = Some(origin.session.started.as_second());
                (None, Some((Label { line: 1, kind: Kind::Human, second, length: 0 }, false)))
            }
        };
        let Some((label, is_mid_turn)) = labelled else { return Ok(None) };
        if !self.filter.includes_hit(time_of(label), &origin.session) {
            return Ok(None);
        }
        Ok(Some(Candidate {
            number: self.candidates.len(),
            origin,
            id,
            label,
            score: scored.score,
            coverage: self.matches.coverage(scored.terms),
            is_mid_turn,
        }))
    }

    pub(super) fn is_done(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Goes on until there are enough candidates for so many hits, and gives them all, titles among them.
    pub(super) fn gather(&mut self, hits: usize, per_hit: usize) -> Result<Vec<Candidate>, Error> {
        let mut put_off = Vec::new();
        while self.candidates.len() < hits * per_hit
            && let Some(row) = self.waiting.pop_front()
        {
            let found = self.matches.rows[row].found();
            let Some(origin) = self.origin_of(found)? else { continue };
            let is_passage = matches!(found, Match::Passage(_));
            if is_passage
                && self.by_family.get(&origin.family).map_or(0, Vec::len) >= hits * PER_HIT_AND_FAMILY
            {
                put_off.push(row);
                continue;
            }
            let Some(candidate) = self.candidate(row, origin)? else { continue };
            if is_passage {
                if let Some(number) = self.copy_of(&candidate)? {
                    let copy = &self.candidates[number];
                    if candidate.took(copy) || self.precedes(&candidate.origin, &copy.origin)? {
                        self.candidates[number] = Candidate { number, ..candidate };
                    }
                    continue;
                }
                self.by_family.entry(candidate.origin.family.clone()).or_default().push(candidate.number);
            }
            self.candidates.push(candidate);
        }
        put_off.into_iter().rev().for_each(|row| self.waiting.push_front(row));
        Ok(self.candidates.clone())
    }
}
