//! Ranked search: BM25, weighed by how much of the question is answered and by who was speaking.

use std::collections::{HashMap, HashSet};

use xscript_index::{Highlighter, Kind, Label, Query};
use xscript_store::VersionId;

use super::candidates::{Candidate, Gatherer, time_of};
use super::notes::Claims;
use super::snippet::{Favour, cut, one_line};
use super::{Excerpt, Hit};
use crate::{Archive, Citation, Error, Filter, Session};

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

/// How the list of hits grows. It does so in steps that do not depend on the limit, each twice the last, and a hit
/// keeps the place that its step gave it.
struct Steps {
    first_hits: usize,
    candidates_per_hit: usize,
}

/// A passage that holds more of the question can come from far down the order of BM25.
const FOR_SEVERAL_TERMS: Steps = Steps { first_hits: 20, candidates_per_hit: 10 };
/// Where every match holds the same terms, only the speaker changes that order.
const FOR_ONE_TERM: Steps = Steps { first_hits: 10, candidates_per_hit: 6 };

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

#[derive(Default)]
struct Share {
    /// The most of the query that one of its candidates holds.
    coverage: Option<f64>,
    /// The version and the line of each of its exchanges.
    places: Vec<(VersionId, u64)>,
}

/// Best first, with sessions taking turns.
fn rank(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let mut shares: HashMap<String, Share> = HashMap::new();
    for candidate in &mut candidates {
        candidate.score = weighed(candidate);
        if candidate.id.is_some() {
            let share = shares.entry(candidate.origin.family.clone()).or_default();
            share.coverage = Some(candidate.coverage.max(share.coverage.unwrap_or(0.0)));
        }
    }
    sort(&mut candidates);
    let mut ranked = Vec::new();
    for mut candidate in candidates {
        let share = shares.entry(candidate.origin.family.clone()).or_default();
        if candidate.id.is_none() {
            // A family has one title at most, and only where nothing in it answers as much.
            let others = share.coverage.replace(1.0);
            if others.is_some_and(|others| others >= candidate.coverage) {
                continue;
            }
        }
        let earlier = share.places.len();
        candidate.score *= REPEAT.powf(earlier as f64) * if earlier >= FIRST_FEW { CROWDING } else { 1.0 };
        let (version, line) = (candidate.origin.version, candidate.label.line);
        if share.places.iter().any(|&(other, near)| other == version && near.abs_diff(line) <= NEAR_LINES) {
            candidate.score *= NEAR;
        } else {
            share.places.push((version, line));
        }
        ranked.push(candidate);
    }
    sort(&mut ranked);
    ranked
}

struct Half {
    label: Label,
    excerpt: Excerpt,
}

fn role(candidate: &Candidate, kind: Kind) -> &'static str {
    match kind {
        _ if candidate.id.is_none() => "title",
        Kind::Human => "human",
        Kind::Assistant => "assistant",
        Kind::Brief => "brief",
        Kind::Relayed => "injected",
        Kind::Plan | Kind::Command | Kind::Paths => "tool_call",
    }
}

impl Archive {
    /// The `limit` places that best answer `query`, best first. A higher limit gives the same, and then more.
    ///
    /// Any word may match, in any inflection, and words in quotes must occur as a phrase. A word that occurs nowhere
    /// stands for those that begin like it. No query is a syntax
    /// error. It covers the person's turns, the model's prose, plans, titles, commands and file paths, in every
    /// version, subagents included. The session that made a commit with a given hash comes first, and so do those that
    /// edited the file if the query is a path.
    pub fn search(&self, query: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>, Error> {
        let Some(mut query) = Query::parse(query) else { return Ok(Vec::new()) };
        let _snapshot = self.index.snapshot()?;
        self.index.widen(&mut query)?;
        let matches = self.index.matches(&query)?;
        let highlighter = Highlighter::new(&query)?;
        let mut gatherer = Gatherer::new(self, filter, &matches);
        let is_one_term = matches.rows.windows(2).all(|pair| pair[0].terms == pair[1].terms);
        let steps = if is_one_term { FOR_ONE_TERM } else { FOR_SEVERAL_TERMS };
        let mut step_end = steps.first_hits;
        let mut tried = HashSet::new();
        // Both halves of each exchange, so that the other is no second hit.
        let mut shown = HashSet::new();
        let mut claims = Claims::default();
        let mut hits = self.direct_hits(query.topics(), filter, limit)?;
        let direct: Vec<Citation> = hits.iter().map(|hit| hit.citation.clone()).collect();
        while hits.len() < limit && !gatherer.is_done() {
            let ranked = rank(gatherer.gather(step_end, steps.candidates_per_hit)?);
            let wanted = if gatherer.is_done() { limit } else { limit.min(direct.len() + step_end) };
            for candidate in &ranked {
                if hits.len() == wanted {
                    break;
                }
                let Candidate { origin, label, number, .. } = candidate;
                if !tried.insert(*number)
                    || shown.contains(&(origin.version, label.line, role(candidate, label.kind)))
                {
                    continue;
                }
                let Some(hit) = self.hit(&highlighter, &mut claims, candidate)? else { continue };
                // It may cite the other half of the exchange, which has a time of its own.
                if !filter.includes_hit(hit.time, &origin.session) || direct.contains(&hit.citation) {
                    continue;
                }
                // A title can be shown a step before the first prompt, from which it was made, is reached.
                let is_its_title = |other: &Hit| {
                    other.excerpt.role == "title"
                        && other.citation.source == hit.citation.source
                        && other.excerpt.snippet == hit.excerpt.snippet
                };
                if hits.iter().any(is_its_title) {
                    continue;
                }
                // A claim's line is its place in the brief, and its excerpt's is in the transcript.
                if label.kind != Kind::Brief {
                    let excerpts = hit.proposal.iter().chain([&hit.excerpt]).chain(&hit.reply);
                    shown.extend(excerpts.map(|it| (origin.version, it.line, it.role)));
                }
                hits.push(hit);
            }
            step_end *= 2;
        }
        Ok(hits)
    }

    /// The best hit of each of the first `limit` sessions that [`Archive::search`] gives.
    pub fn search_sessions(&self, query: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>, Error> {
        const MOST_HITS: usize = 4000;
        let mut wanted = limit.saturating_mul(3).min(MOST_HITS);
        loop {
            let mut hits = self.search(query, filter, wanted)?;
            let is_all = hits.len() < wanted || wanted >= MOST_HITS;
            let mut seen = HashSet::new();
            hits.retain(|hit| seen.insert(hit.session.as_ref().map(Session::key)));
            if is_all || hits.len() >= limit {
                hits.truncate(limit);
                return Ok(hits);
            }
            wanted *= 4;
        }
    }

    /// `None` if there is nothing to cite.
    fn hit(
        &self,
        highlighter: &Highlighter<'_>,
        claims: &mut Claims,
        candidate: &Candidate,
    ) -> Result<Option<Hit>, Error> {
        let Candidate { origin, id, label, .. } = candidate;
        let excerpt = |label: Label, text: String| {
            let text = one_line(&self.secrets.apply(&text));
            let matches = highlighter.matches_in(&text)?;
            let favour = if label.kind.is_proposal() { Favour::End } else { Favour::Start };
            let (snippet, highlights) = cut(&text, &matches, favour);
            let excerpt =
                Excerpt { line: label.line, role: role(candidate, label.kind), snippet, highlights };
            Ok::<_, Error>(Half { label, excerpt })
        };
        let mut cited = excerpt(*label, candidate.text(self)?)?;
        let mut other = None;
        let is_human = label.kind == Kind::Human;
        if label.kind.is_prose()
            && let Some(id) = *id
            && let Some((id, label)) = self.index.neighbour(origin.version, id, !is_human)?
            && (label.kind == Kind::Human) != is_human
        {
            let mut half = excerpt(label, self.index.text_of(id)?)?;
            // A reply that was found only through what it answers cites that.
            if cited.excerpt.highlights.is_empty() && !half.excerpt.highlights.is_empty() {
                std::mem::swap(&mut cited, &mut half);
            }
            other = Some(half.excerpt);
        }
        let Half { label, excerpt } = cited;
        let mut note = None;
        let citation = match label.kind {
            Kind::Brief => {
                note = claims.take(self, &origin.session, origin.version, label.line)?.map(Box::new);
                note.as_ref().map(|note| note.citation.clone())
            }
            _ => self.source_of_version(origin.version)?.map(|source| source.at(label.line)),
        };
        let (proposal, reply) = if label.kind == Kind::Human { (other, None) } else { (None, other) };
        Ok(citation.map(|citation| Hit {
            session: Some(origin.session.clone().masked(self.secrets)),
            time: time_of(label),
            excerpt: Excerpt { line: citation.line, ..excerpt },
            citation,
            proposal,
            reply,
            note,
        }))
    }
}
