//! Ranked search: BM25 from the index, then copies collapse and sessions take turns.

use std::collections::HashMap;
use std::rc::Rc;

use jiff::Timestamp;
use xscript_agents::Role;
use xscript_catalog::{Kind, Match, Passage, PassageId, Query, SessionKey};
use xscript_store::VersionId;

use super::snippet::{Favour, cut, one_line};
use super::{Excerpt, Hit};
use crate::family::Families;
use crate::{Archive, Error, Filter, Relation, Session, Source};

/// How many matches are weighed for each hit asked for.
const CANDIDATES_PER_HIT: usize = 10;
const FEWEST_CANDIDATES: usize = 100;
/// Each further hit from one session is worth this much of the one before.
const REPEAT: f64 = 0.8;
/// People look for what was said to them and by them. Commands and subagents are more often beside the point.
const CALL: f64 = 0.6;
const SUBAGENT: f64 = 0.7;
/// How much of its title's score a session's passages gain.
const TITLE: f64 = 0.2;

/// What is the same for every passage of a version.
struct Origin {
    version: VersionId,
    session: Session,
    source: Source,
    family: String,
    is_subagent: bool,
    /// Of several copies, the lowest is shown: the best version of the session that had it first.
    precedence: (bool, usize, Timestamp, Timestamp),
}

struct Candidate {
    origin: Rc<Origin>,
    /// `None` for a title.
    id: Option<PassageId>,
    passage: Passage,
    score: f64,
}

struct Searcher<'a> {
    archive: &'a Archive,
    filter: &'a Filter,
    families: Families<'a>,
    origins: HashMap<VersionId, Option<Rc<Origin>>>,
    blocks: HashMap<i64, Option<VersionId>>,
    texts: HashMap<i64, Vec<Passage>>,
}

fn time_of(passage: &Passage) -> Option<Timestamp> {
    passage.second.and_then(|second| Timestamp::from_second(second).ok())
}

impl Searcher<'_> {
    /// `None` if the filter rules the version's session out.
    fn origin(&mut self, version: VersionId) -> Result<Option<Rc<Origin>>, Error> {
        if let Some(origin) = self.origins.get(&version) {
            return Ok(origin.clone());
        }
        let origin = self.look_up(version)?.map(Rc::new);
        self.origins.insert(version, origin.clone());
        Ok(origin)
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
        let (source, (family, depth)) =
            (self.archive.source_of(&file, version)?, self.families.family(&key)?);
        let is_subagent = file.role() == Role::Subagent
            || session.parent.as_ref().is_some_and(|it| it.relation == Relation::Subagent);
        let precedence = (source.version.is_some(), depth, session.started, session.updated);
        Ok(Some(Origin { version, session, source, family, is_subagent, precedence }))
    }

    fn origin_of(&mut self, found: Match) -> Result<Option<Rc<Origin>>, Error> {
        let catalog = &self.archive.catalog;
        let version = match found {
            Match::Passage(PassageId { block, .. }) => match self.blocks.get(&block) {
                Some(version) => *version,
                None => *self
                    .blocks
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
        version.map_or(Ok(None), |version| self.origin(version))
    }

    fn passage(&mut self, id: PassageId) -> Result<Option<Passage>, Error> {
        if !self.texts.contains_key(&id.block) {
            if self.texts.len() >= 256 {
                self.texts.clear();
            }
            self.texts.insert(id.block, self.archive.catalog.block(id.block).map_err(Error::catalog)?);
        }
        Ok(self.texts.get(&id.block).and_then(|block| block.get(id.index)).cloned())
    }

    /// The best matches that differ, with no more than `limit` from one family.
    fn candidates(&mut self, query: &Query, limit: usize) -> Result<Vec<Candidate>, Error> {
        let wanted = limit.saturating_mul(CANDIDATES_PER_HIT).max(FEWEST_CANDIDATES);
        let (mut candidates, mut titles): (Vec<Candidate>, Vec<Candidate>) = (Vec::new(), Vec::new());
        let mut by_family: HashMap<String, Vec<usize>> = HashMap::new();
        for (found, score) in self.archive.catalog.matches(query).map_err(Error::catalog)? {
            if candidates.len() >= wanted {
                break;
            }
            let Some(origin) = self.origin_of(found)? else { continue };
            let Match::Passage(id) = found else {
                let text = origin.session.title.clone().unwrap_or_default();
                titles.push(Candidate {
                    origin,
                    id: None,
                    passage: Passage { line: 1, kind: Kind::Human, second: None, text },
                    score,
                });
                continue;
            };
            let siblings = by_family.entry(origin.family.clone()).or_default();
            if siblings.len() >= limit.saturating_mul(2).max(FEWEST_CANDIDATES / 5) {
                continue;
            }
            let Some(passage) =
                self.passage(id)?.filter(|it| time_of(it).is_none_or(|time| self.filter.includes(time)))
            else {
                continue;
            };
            let weight = if matches!(passage.kind, Kind::Command | Kind::Paths) { CALL } else { 1.0 }
                * if origin.is_subagent { SUBAGENT } else { 1.0 };
            let candidate = Candidate { origin, id: Some(id), passage, score: score * weight };
            match siblings.iter().find(|&&other| candidate.is_copy_of(&candidates[other])) {
                Some(&other) if candidate.origin.precedence < candidates[other].origin.precedence => {
                    candidates[other] =
                        Candidate { score: candidate.score.max(candidates[other].score), ..candidate };
                }
                Some(_) => {}
                None => {
                    siblings.push(candidates.len());
                    candidates.push(candidate);
                }
            }
        }
        for title in titles {
            // A title speaks for its session's passages, and stands alone only if none of them matches.
            let mut own =
                candidates.iter_mut().filter(|it| it.origin.family == title.origin.family).peekable();
            if own.peek().is_none() {
                candidates.push(title);
            } else {
                own.filter(|it| it.origin.session.id == title.origin.session.id)
                    .for_each(|it| it.score += TITLE * title.score);
            }
        }
        Ok(candidates)
    }
}

impl Candidate {
    /// The same words said again later in one file are another turn; in another file of the family, a copy.
    fn is_copy_of(&self, other: &Candidate) -> bool {
        let is_call = matches!(self.passage.kind, Kind::Command | Kind::Paths);
        let is_elsewhere = self.origin.version != other.origin.version;
        self.passage.kind == other.passage.kind
            && self.passage.text == other.passage.text
            && (is_call || is_elsewhere)
    }

    /// Whether this is the other half of an exchange that `other` already shows.
    fn is_shown_by(&self, other: &Hit) -> bool {
        other.citation.source == self.origin.source
            && other.proposal.iter().chain(&other.reply).any(|half| half.line == self.passage.line)
    }
}

impl Archive {
    /// The `limit` places that best answer `query`, best first.
    ///
    /// Any word may match, in any inflection, and words in quotes must occur as a phrase. No query is a syntax
    /// error. It covers the person's turns, the model's prose, plans, titles, commands and file paths, in every
    /// version, subagents included.
    pub fn search(&self, query: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>, Error> {
        let Some(query) = Query::parse(query) else { return Ok(Vec::new()) };
        let _snapshot = self.catalog.snapshot().map_err(Error::catalog)?;
        let (origins, blocks, texts) = Default::default();
        let mut candidates =
            Searcher { archive: self, filter, families: Families::new(self), origins, blocks, texts }
                .candidates(&query, limit)?;
        candidates.sort_by(|one, other| {
            other.score.total_cmp(&one.score).then(other.passage.second.cmp(&one.passage.second))
        });
        let mut worth: HashMap<String, f64> = HashMap::new();
        for candidate in &mut candidates {
            let worth = worth.entry(candidate.origin.family.clone()).or_insert(1.0);
            candidate.score *= *worth;
            *worth *= REPEAT;
        }
        candidates.sort_by(|one, other| other.score.total_cmp(&one.score));
        let mut hits: Vec<Hit> = Vec::new();
        for candidate in candidates {
            if hits.len() < limit && !hits.iter().any(|hit| candidate.is_shown_by(hit)) {
                hits.push(self.hit(&query, candidate)?);
            }
        }
        Ok(hits)
    }

    fn hit(&self, query: &Query, Candidate { origin, id, passage, .. }: Candidate) -> Result<Hit, Error> {
        let is_human = passage.kind == Kind::Human;
        let neighbour = id
            .filter(|_| is_human || passage.kind.is_proposal())
            .map(|id| self.catalog.neighbour(origin.version, id, !is_human));
        let other = neighbour
            .transpose()
            .map_err(Error::catalog)?
            .flatten()
            .filter(|other| (other.kind == Kind::Human) != is_human);
        let passages: Vec<&Passage> = [&passage].into_iter().chain(&other).collect();
        let texts: Vec<String> = passages.iter().map(|it| one_line(&self.secrets.apply(&it.text))).collect();
        let matches = query
            .matches_in(&texts.iter().map(String::as_str).collect::<Vec<_>>())
            .map_err(Error::catalog)?;
        let excerpt = |index: usize| {
            let Passage { line, kind, .. } = *passages[index];
            let (snippet, highlights) = cut(
                &texts[index],
                &matches[index],
                if kind.is_proposal() { Favour::End } else { Favour::Start },
            );
            let role = match kind {
                _ if id.is_none() => "title",
                Kind::Human => "human",
                Kind::Assistant => "assistant",
                Kind::Plan | Kind::Command | Kind::Paths => "tool_call",
            };
            Excerpt { line, role, snippet, highlights }
        };
        let other = other.as_ref().map(|_| excerpt(1));
        let (proposal, reply) = if is_human { (other, None) } else { (None, other) };
        let (session, citation) =
            (Some(origin.session.clone().masked(self.secrets)), origin.source.at(passage.line));
        Ok(Hit { session, citation, time: time_of(&passage), excerpt: excerpt(0), proposal, reply })
    }
}
