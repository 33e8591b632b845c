//! Gathers the passages worth ranking: the index's best matches, with the copies in forks collapsed.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

use jiff::Timestamp;
use xscript_agents::Role;
use xscript_catalog::ModelBrief;
use xscript_index::{Kind, Label, Match, Matches, PassageId, SessionKey};
use xscript_store::VersionId;

use crate::family::Families;
use crate::{Archive, Error, Filter, Relation, Session, Source};

/// How many matches are weighed for each hit asked for, in all and from one family of sessions.
const PER_HIT: usize = 10;
const PER_HIT_AND_FAMILY: usize = 3;
/// Asking for fewer hits than this gives the first of the same list.
const FEWEST_HITS: usize = 20;
const BLOCKS_KEPT: usize = 1024;

/// What is the same for every passage of a version.
pub(super) struct Origin {
    pub(super) version: VersionId,
    pub(super) session: Session,
    pub(super) source: Source,
    pub(super) family: String,
    pub(super) is_subagent: bool,
    /// The share of the query that occurs anywhere in it.
    pub(super) coverage: f64,
    /// Of several copies, the lowest is shown: the best version of the session that had it first.
    precedence: (bool, usize, Timestamp, Timestamp),
}

pub(super) struct Candidate {
    pub(super) origin: Rc<Origin>,
    /// `None` for a title.
    pub(super) id: Option<PassageId>,
    pub(super) label: Label,
    pub(super) score: f64,
    /// The share of the query that it holds.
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
        self.id.map_or_else(title, |id| archive.index.text_of(id).map_err(Error::catalog))
    }

    /// The same words later in one file are another turn; in another file of the family, they are a copy.
    fn may_be_copy_of(&self, other: &Candidate) -> bool {
        let is_elsewhere = self.origin.version != other.origin.version;
        (self.label.kind, self.label.length) == (other.label.kind, other.label.length)
            && (self.is_call() || is_elsewhere)
    }
}

pub(super) fn time_of(label: Label) -> Option<Timestamp> {
    label.second.and_then(|second| Timestamp::from_second(second).ok())
}

pub(super) struct Gatherer<'a> {
    archive: &'a Archive,
    filter: &'a Filter,
    matches: &'a Matches,
    families: Families<'a>,
    /// `None` where the filter rules the session out.
    origins: HashMap<VersionId, Option<Rc<Origin>>>,
    versions: HashMap<i64, Option<VersionId>>,
    blocks: HashMap<i64, Vec<Label>>,
    /// Of the texts in each block that had to be compared.
    digests: HashMap<i64, Vec<u64>>,
    hasher: RandomState,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(archive: &'a Archive, filter: &'a Filter, matches: &'a Matches) -> Gatherer<'a> {
        let (origins, versions, blocks, digests, hasher) = Default::default();
        Gatherer {
            archive,
            filter,
            matches,
            families: Families::new(archive),
            origins,
            versions,
            blocks,
            digests,
            hasher,
        }
    }

    fn look_up(&mut self, version: VersionId) -> Result<Option<Origin>, Error> {
        let index = &self.archive.index;
        let Some(owner) = index.catalog().owner_of(version).map_err(Error::catalog)? else { return Ok(None) };
        let Ok(agent) = owner.agent.parse() else { return Ok(None) };
        let key = SessionKey { agent, id: owner.session.clone() };
        let Some(session) =
            self.families.row(&key)?.cloned().map(Session::from_row).filter(|it| self.filter.matches(it))
        else {
            return Ok(None);
        };
        let file = index.file(&owner).map_err(Error::catalog)?;
        if ModelBrief::is_in(&owner) && file.best().is_some_and(|newest| newest.info.id != version) {
            return Ok(None);
        }
        let (source, (family, depth)) =
            (self.archive.source_of(&file, version)?, self.families.family(&key)?);
        let is_subagent = file.role() == Role::Subagent
            || session.parent.as_ref().is_some_and(|it| it.relation == Relation::Subagent);
        let precedence = (source.version.is_some(), depth, session.started, session.updated);
        let coverage = self.matches.coverage(index.terms_in(self.matches, version).map_err(Error::catalog)?);
        Ok(Some(Origin { version, session, source, family, is_subagent, coverage, precedence }))
    }

    fn origin_of(&mut self, found: Match) -> Result<Option<Rc<Origin>>, Error> {
        let index = &self.archive.index;
        let version = match found {
            Match::Passage(PassageId { block, .. }) => match self.versions.get(&block) {
                Some(version) => *version,
                None => *self
                    .versions
                    .entry(block)
                    .or_insert(index.version_of_block(block).map_err(Error::catalog)?),
            },
            Match::Title(title) => {
                let key = index.titled(title).map_err(Error::catalog)?;
                let files = key
                    .map(|key| index.transcripts_of(key.agent.name(), &key.id))
                    .transpose()
                    .map_err(Error::catalog)?;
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
            self.blocks.insert(id.block, index.labels(version, id.block).map_err(Error::catalog)?);
        }
        let Some([label, rest @ ..]) = self.blocks.get(&id.block).and_then(|block| block.get(id.index..))
        else {
            return Ok(None);
        };
        let next = match rest.iter().map(|it| it.kind).find(|kind| kind.is_prose()) {
            _ if !label.kind.is_proposal() => None,
            None => index.neighbour(version, id, true).map_err(Error::catalog)?.map(|(_, next)| next.kind),
            kind => kind,
        };
        Ok(Some((*label, next.is_some_and(Kind::is_proposal))))
    }

    fn digest(&mut self, candidate: &Candidate) -> Result<Option<u64>, Error> {
        let Some(PassageId { block, index }) = candidate.id else { return Ok(None) };
        if !self.digests.contains_key(&block) {
            let texts = self.archive.index.texts(block).map_err(Error::catalog)?;
            self.digests.insert(block, texts.iter().map(|text| self.hasher.hash_one(text)).collect());
        }
        Ok(self.digests.get(&block).and_then(|digests| digests.get(index)).copied())
    }

    /// Which of the `siblings` among the `candidates` has the same words as `new`.
    fn copy_among(
        &mut self,
        new: &Candidate,
        siblings: &[usize],
        candidates: &[Candidate],
    ) -> Result<Option<usize>, Error> {
        for &index in siblings.iter().filter(|&&index| new.may_be_copy_of(&candidates[index])) {
            if self.digest(new)? == self.digest(&candidates[index])? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Enough candidates for `limit` hits, titles among them.
    pub(super) fn gather(mut self, limit: usize) -> Result<Vec<Candidate>, Error> {
        let (limit, mut candidates) = (limit.max(FEWEST_HITS), Vec::<Candidate>::new());
        let mut by_family: HashMap<String, Vec<usize>> = HashMap::new();
        for &(found, score, terms) in &self.matches.rows {
            if candidates.len() >= limit.saturating_mul(PER_HIT) {
                break;
            }
            let Some(origin) = self.origin_of(found)? else { continue };
            let coverage = self.matches.coverage(terms);
            let Match::Passage(id) = found else {
                let label = Label { line: 1, kind: Kind::Human, second: None, length: 0 };
                candidates.push(Candidate { origin, id: None, label, score, coverage, is_mid_turn: false });
                continue;
            };
            let siblings = by_family.entry(origin.family.clone()).or_default();
            if siblings.len() >= limit.saturating_mul(PER_HIT_AND_FAMILY) {
                continue;
            }
            let found = self.label(origin.version, id)?;
            let is_in_time =
                |(label, _): &(Label, bool)| time_of(*label).is_none_or(|time| self.filter.includes(time));
            let Some((label, is_mid_turn)) = found.filter(is_in_time) else { continue };
            let candidate = Candidate { origin, id: Some(id), label, score, coverage, is_mid_turn };
            match self.copy_among(&candidate, siblings, &candidates)? {
                Some(other) if candidate.origin.precedence < candidates[other].origin.precedence => {
                    candidates[other] = candidate
                }
                Some(_) => {}
                None => {
                    siblings.push(candidates.len());
                    candidates.push(candidate);
                }
            }
        }
        Ok(candidates)
    }
}
