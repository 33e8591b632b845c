//! Gathers the passages worth ranking: the index's best matches, with the copies in forks collapsed.

use std::collections::HashMap;
use std::rc::Rc;

use jiff::Timestamp;
use xscript_agents::Role;
use xscript_catalog::{Kind, Match, Matches, ModelBrief, Passage, PassageId, SessionKey};
use xscript_store::VersionId;

use crate::family::Families;
use crate::{Archive, Error, Filter, Relation, Session, Source};

/// How many matches are weighed for each hit asked for, in all and from one family of sessions.
const PER_HIT: usize = 10;
const PER_HIT_AND_FAMILY: usize = 3;
/// Asking for fewer hits than this gives the first of the same list.
const FEWEST_HITS: usize = 20;
const BLOCKS_KEPT: usize = 256;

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
    pub(super) passage: Passage,
    pub(super) score: f64,
    /// The share of the query that it holds.
    pub(super) coverage: f64,
    /// Whether the model went on to say more before the person replied.
    pub(super) is_mid_turn: bool,
}

impl Candidate {
    pub(super) fn is_call(&self) -> bool {
        matches!(self.passage.kind, Kind::Command | Kind::Paths)
    }

    /// The same words later in one file are another turn; in another file of the family, they are a copy.
    fn is_copy_of(&self, other: &Candidate) -> bool {
        let is_elsewhere = self.origin.version != other.origin.version;
        self.passage.kind == other.passage.kind
            && self.passage.text == other.passage.text
            && (self.is_call() || is_elsewhere)
    }
}

pub(super) fn time_of(passage: &Passage) -> Option<Timestamp> {
    passage.second.and_then(|second| Timestamp::from_second(second).ok())
}

pub(super) struct Gatherer<'a> {
    archive: &'a Archive,
    filter: &'a Filter,
    matches: &'a Matches,
    families: Families<'a>,
    /// `None` where the filter rules the session out.
    origins: HashMap<VersionId, Option<Rc<Origin>>>,
    versions: HashMap<i64, Option<VersionId>>,
    blocks: HashMap<i64, Vec<Passage>>,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(archive: &'a Archive, filter: &'a Filter, matches: &'a Matches) -> Gatherer<'a> {
        let (origins, versions, blocks) = Default::default();
        Gatherer { archive, filter, matches, families: Families::new(archive), origins, versions, blocks }
    }

    fn look_up(&mut self, version: VersionId) -> Result<Option<Origin>, Error> {
        let catalog = &self.archive.catalog;
        let Some(owner) = catalog.owner_of(version).map_err(Error::catalog)? else { return Ok(None) };
        let Ok(agent) = owner.agent.parse() else { return Ok(None) };
        let key = SessionKey { agent, id: owner.session.clone() };
        let Some(session) =
            self.families.row(&key)?.cloned().map(Session::from_row).filter(|it| self.filter.matches(it))
        else {
            return Ok(None);
        };
        let file = catalog.file(&owner).map_err(Error::catalog)?;
        if ModelBrief::is_in(&owner) && file.best().is_some_and(|newest| newest.info.id != version) {
            return Ok(None);
        }
        let (source, (family, depth)) =
            (self.archive.source_of(&file, version)?, self.families.family(&key)?);
        let is_subagent = file.role() == Role::Subagent
            || session.parent.as_ref().is_some_and(|it| it.relation == Relation::Subagent);
        let precedence = (source.version.is_some(), depth, session.started, session.updated);
        let coverage =
            self.matches.coverage(catalog.terms_in(self.matches, version).map_err(Error::catalog)?);
        Ok(Some(Origin { version, session, source, family, is_subagent, coverage, precedence }))
    }

    fn origin_of(&mut self, found: Match) -> Result<Option<Rc<Origin>>, Error> {
        let catalog = &self.archive.catalog;
        let version = match found {
            Match::Passage(PassageId { block, .. }) => match self.versions.get(&block) {
                Some(version) => *version,
                None => *self
                    .versions
                    .entry(block)
                    .or_insert(catalog.version_of_block(block).map_err(Error::catalog)?),
            },
            Match::Title(title) => {
                let key = catalog.titled(title).map_err(Error::catalog)?;
                let files = key
                    .map(|key| catalog.transcripts_of(key.agent.name(), &key.id))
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

    /// The passage, and whether it is in mid-turn.
    fn passage(&mut self, version: VersionId, id: PassageId) -> Result<Option<(Passage, bool)>, Error> {
        let catalog = &self.archive.catalog;
        if !self.blocks.contains_key(&id.block) {
            if self.blocks.len() >= BLOCKS_KEPT {
                self.blocks.clear();
            }
            self.blocks.insert(id.block, catalog.block(id.block).map_err(Error::catalog)?);
        }
        let Some([passage, rest @ ..]) = self.blocks.get(&id.block).and_then(|block| block.get(id.index..))
        else {
            return Ok(None);
        };
        let next = match rest.iter().map(|it| it.kind).find(|kind| kind.is_prose()) {
            _ if !passage.kind.is_proposal() => None,
            None => catalog.neighbour(version, id, true).map_err(Error::catalog)?.map(|next| next.kind),
            kind => kind,
        };
        Ok(Some((passage.clone(), next.is_some_and(Kind::is_proposal))))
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
                let passage = Passage {
                    line: 1,
                    kind: Kind::Human,
                    second: None,
                    text: origin.session.title.clone().unwrap_or_default(),
                };
                candidates.push(Candidate { origin, id: None, passage, score, coverage, is_mid_turn: false });
                continue;
            };
            let siblings = by_family.entry(origin.family.clone()).or_default();
            if siblings.len() >= limit.saturating_mul(PER_HIT_AND_FAMILY) {
                continue;
            }
            let passage = self.passage(origin.version, id)?;
            let Some((passage, is_mid_turn)) =
                passage.filter(|(it, _)| time_of(it).is_none_or(|time| self.filter.includes(time)))
            else {
                continue;
            };
            let candidate = Candidate { origin, id: Some(id), passage, score, coverage, is_mid_turn };
            match siblings.iter().find(|&&other| candidate.is_copy_of(&candidates[other])) {
                Some(&other) if candidate.origin.precedence < candidates[other].origin.precedence => {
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
