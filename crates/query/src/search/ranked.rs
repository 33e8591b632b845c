//! Ranked search: BM25, weighed by how much of the question is answered and by who was speaking.

use std::collections::HashMap;

use xscript_index::{Highlighter, Kind, Label, Query};

use super::candidates::{Candidate, Gatherer, time_of};
use super::snippet::{Favour, cut, one_line};
use super::{Excerpt, Hit};
use crate::{Archive, Error, Filter};

/// People look for what they said and what was put to them, more than for a model's running commentary,
/// its commands or its subagents.
const HUMAN: f64 = 1.2;
const MID_TURN: f64 = 0.7;
const CALL: f64 = 0.5;
const SUBAGENT: f64 = 0.7;
/// Each further hit from one session is worth this much of the one before, and much less after the first few.
const REPEAT: f64 = 0.9;
const FIRST_FEW: usize = 4;
const CROWDING: f64 = 0.4;
/// A hit this near a better one is mostly the same exchange.
const NEAR_LINES: u64 = 10;
const NEAR: f64 = 0.5;

fn weighed(candidate: &Candidate) -> f64 {
    let factors = [
        (candidate.label.kind == Kind::Human, HUMAN),
        (candidate.is_mid_turn, MID_TURN),
        (candidate.is_call(), CALL),
        (candidate.origin.is_subagent, SUBAGENT),
    ];
    let speaker: f64 = factors.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product();
    // One rare word repeated should not beat an exchange that has them all, in a session that is about them all.
    candidate.score
        * speaker
        * candidate.coverage.sqrt()
        * candidate.origin.coverage.max(candidate.coverage).powi(2)
}

fn sort(candidates: &mut [Candidate]) {
    candidates.sort_by(|one, other| {
        other.score.total_cmp(&one.score).then(other.label.second.cmp(&one.label.second))
    });
}

/// Best first, with sessions taking turns.
fn rank(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    candidates.iter_mut().for_each(|candidate| candidate.score = weighed(candidate));
    sort(&mut candidates);
    // A title is a hit only where nothing in its session answers as much.
    let mut best: HashMap<String, f64> = HashMap::new();
    for passage in candidates.iter().filter(|it| it.id.is_some()) {
        let coverage = best.entry(passage.origin.family.clone()).or_default();
        *coverage = coverage.max(passage.coverage);
    }
    candidates.retain(|it| {
        it.id.is_some() || best.insert(it.origin.family.clone(), 1.0).is_none_or(|best| it.coverage > best)
    });
    let mut taken: HashMap<String, Vec<_>> = HashMap::new();
    for candidate in &mut candidates {
        let (earlier, place) = (
            taken.entry(candidate.origin.family.clone()).or_default(),
            (candidate.origin.version, candidate.label.line),
        );
        candidate.score *=
            REPEAT.powf(earlier.len() as f64) * if earlier.len() >= FIRST_FEW { CROWDING } else { 1.0 };
        if earlier.iter().any(|&(version, line)| version == place.0 && place.1.abs_diff(line) <= NEAR_LINES) {
            candidate.score *= NEAR;
        } else {
            earlier.push(place);
        }
    }
    sort(&mut candidates);
    candidates
}

/// Whether `hit` already shows this passage, as either half of its exchange.
fn shows(hit: &Hit, candidate: &Candidate) -> bool {
    let mut excerpts = hit.proposal.iter().chain([&hit.excerpt]).chain(&hit.reply);
    // A claim's line is its place in the brief, and not in the transcript.
    candidate.label.kind != Kind::Brief
        && hit.citation.source == candidate.origin.source
        && excerpts
            .any(|it| it.line == candidate.label.line && it.role == role(candidate, candidate.label.kind))
}

fn role(candidate: &Candidate, kind: Kind) -> &'static str {
    match kind {
        _ if candidate.id.is_none() => "title",
        Kind::Human => "human",
        Kind::Assistant => "assistant",
        Kind::Brief => "brief",
        Kind::Plan | Kind::Command | Kind::Paths => "tool_call",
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
        let _snapshot = self.index.snapshot().map_err(Error::catalog)?;
        let matches = self.index.matches(&query).map_err(Error::catalog)?;
        let highlighter = Highlighter::new(&query).map_err(Error::catalog)?;
        let mut hits: Vec<Hit> = Vec::new();
        for candidate in rank(Gatherer::new(self, filter, &matches).gather(limit)?) {
            if hits.len() < limit && !hits.iter().any(|hit| shows(hit, &candidate)) {
                let mut hit = self.hit(&highlighter, &candidate)?;
                if candidate.label.kind == Kind::Brief {
                    let cited = self.citation_of_claim(candidate.origin.version, candidate.label.line)?;
                    let Some(citation) = cited else { continue };
                    (hit.excerpt.line, hit.citation) = (citation.line, citation);
                }
                hits.push(hit);
            }
        }
        Ok(hits)
    }

    fn hit(&self, highlighter: &Highlighter<'_>, candidate: &Candidate) -> Result<Hit, Error> {
        let Candidate { origin, id, label, .. } = candidate;
        let excerpt = |label: Label, text: String| {
            let text = one_line(&self.secrets.apply(&text));
            let matches = highlighter.matches_in(&text).map_err(Error::catalog)?;
            let favour = if label.kind.is_proposal() { Favour::End } else { Favour::Start };
            let (snippet, highlights) = cut(&text, &matches, favour);
            Ok((label, Excerpt { line: label.line, role: role(candidate, label.kind), snippet, highlights }))
        };
        let is_human = label.kind == Kind::Human;
        let neighbour = id
            .filter(|_| label.kind.is_prose())
            .map(|id| self.index.neighbour(origin.version, id, !is_human));
        let mut other = neighbour
            .transpose()
            .map_err(Error::catalog)?
            .flatten()
            .filter(|(_, other)| (other.kind == Kind::Human) != is_human)
            .map(|(id, other)| excerpt(other, self.index.text_of(id).map_err(Error::catalog)?))
            .transpose()?;
        let mut cited = excerpt(*label, candidate.text(self)?)?;
        // A reply that was found only through what it answers cites that.
        if let Some(other) =
            other.as_mut().filter(|other| cited.1.highlights.is_empty() && !other.1.highlights.is_empty())
        {
            std::mem::swap(&mut cited, other);
        }
        let ((label, excerpt), other) = (cited, other.map(|(_, excerpt)| excerpt));
        let (proposal, reply) = if label.kind == Kind::Human { (other, None) } else { (None, other) };
        let session = Some(origin.session.clone().masked(self.secrets));
        Ok(Hit {
            session,
            citation: origin.source.at(label.line),
            time: time_of(label),
            excerpt,
            proposal,
            reply,
        })
    }
}
