//! What the person turned down in their own words, with the reply in which the agent gave it up.

use super::exchange::{Exchange, Said, join};
use super::note::{Kind, Note, Quote};
use super::prose::Sentence;
use super::terms::Terms;
use super::wording::{
    ADVICE_AGAINST, ALTERNATIVES, CHALLENGE, CONCESSION, DIRECTIVE, MERE_CAUTION, REFUSAL, REMOVAL,
    REPLACEMENT, RESOLVE, UNDOING, WITHDRAWAL,
};

/// A turn of no more bytes than this is quoted whole, since its reason is likely in it.
const SHORT_TURN: usize = 260;
const MOST_OF_ONE_TURN: usize = 2;
/// A reply gives in at its start, or not at all.
const OPENING_SENTENCES: usize = 2;
const MOST_ALTERNATIVES: usize = 6;

/// `is_first` is for the turn that sets the task, where to remove something is the job and rejects nothing.
fn objects(sentence: &Sentence, is_first: bool) -> bool {
    let said = &MERE_CAUTION.removed_from(&sentence.lower);
    let refuses = REFUSAL.is_in(said);
    let replaces = REPLACEMENT.is_in(said) && DIRECTIVE.is_in(said);
    // A bare "remove it" accepts what was proposed.
    let removes = REMOVAL.is_in(said) && !sentence.is_question() && !is_first && Terms::of(said).len() > 0;
    (refuses || replaces || removes) && !sentence.is_label
}

fn concedes(reply: &Said) -> bool {
    reply.sentences.iter().take(OPENING_SENTENCES).any(|sentence| CONCESSION.is_in(&sentence.lower))
}

/// The sentence of the replies that takes back most of what `terms` name.
fn withdrawal(exchange: &Exchange, terms: &Terms, fewest: usize) -> Option<Quote> {
    let mut best: Option<(usize, Quote)> = None;
    for reply in exchange.first_reply.iter().chain(exchange.report()) {
        for (index, sentence) in reply.sentences.iter().enumerate() {
            if sentence.is_label || sentence.is_question() || !WITHDRAWAL.is_in(&sentence.lower) {
                continue;
            }
            let shared = terms.shared(&Terms::of(&sentence.text));
            if shared >= fewest && best.as_ref().is_none_or(|(most, _)| shared > *most) {
                best = Some((shared, reply.quote(&reply.with_antecedent(index))));
            }
        }
    }
    best.map(|(_, quote)| quote)
}

fn undone(turn: &Said, before: &Exchange) -> Option<Note> {
    let text = turn.text();
    if turn.bytes > SHORT_TURN
        || !turn.sentences.iter().any(|it| UNDOING.is_in(&it.lower) && REMOVAL.is_in(&it.lower))
    {
        return None;
    }
    let report = before.last_reply.as_ref()?;
    let quotes = vec![report.quote(&report.opening(60)), turn.quote(&text)];
    let files =
        if before.changed.is_empty() { String::new() } else { format!(" ({})", before.changed.join(", ")) };
    Some(Note::quoting(Kind::Rejected, 7, quotes).introduced(&format!("Undone{files}.")))
}

/// `before` is the exchange that the turn follows.
pub(super) fn of_turn(turn: &Said, exchange: &Exchange, before: Option<&Exchange>) -> Vec<Note> {
    if let Some(note) = before.and_then(|before| undone(turn, before)) {
        return vec![note];
    }
    let has_conceded = before.is_some() && exchange.first_reply.as_ref().is_some_and(concedes);
    let objections =
        (0..turn.sentences.len()).filter(|&index| objects(&turn.sentences[index], before.is_none()));
    let mut passages: Vec<String> =
        objections.map(|index| turn.with_antecedent(index)).take(MOST_OF_ONE_TURN).collect();
    if turn.bytes <= SHORT_TURN && !passages.is_empty() {
        // All of it is in the intent already.
        if before.is_none() {
            return Vec::new();
        }
        passages = vec![turn.text()];
    }
    let mut notes = Vec::new();
    for passage in &passages {
        let terms = Terms::of(passage);
        let mut quotes = vec![turn.quote(passage)];
        match before.and_then(|before| before.last_reply.as_ref()) {
            // "No, don't do that" names nothing.
            Some(proposal) if terms.len() < 2 => quotes.insert(0, proposal.quote(&proposal.opening(60))),
            _ if terms.len() == 0 => continue,
            _ => quotes.extend(withdrawal(exchange, &terms, 2)),
        }
        let weight = if before.is_none() { 4 } else { 5 + quotes.len() as u8 + u8::from(has_conceded) };
        notes.push(Note::quoting(Kind::Rejected, weight, quotes));
    }
    if notes.is_empty() && before.is_some() {
        // A doubt or a remark rejects something only if the agent then gives that up.
        let doubt = turn.sentences.iter().position(|sentence| CHALLENGE.is_in(&sentence.lower));
        let passage = match doubt {
            _ if turn.bytes <= SHORT_TURN => turn.text(),
            Some(index) => turn.with_antecedent(index),
            None => turn.opening(120),
        };
        if (doubt.is_some() || (has_conceded && exchange.requests.len() == 1))
            && let Some(given_up) = withdrawal(
                exchange,
                &Terms::of(&passage),
                if doubt.is_some() && has_conceded { 1 } else { 2 },
            )
        {
            notes.push(Note::quoting(
                Kind::Rejected,
                5 + u8::from(has_conceded),
                vec![turn.quote(&passage), given_up],
            ));
        }
    }
    notes
}

/// What the person laid down, other than by objecting.
pub(super) fn resolve_in(turn: &Said) -> Option<Note> {
    let is_resolve = |sentence: &Sentence| {
        RESOLVE.is_in(&sentence.lower) && !sentence.is_question() && Terms::of(&sentence.text).len() >= 2
    };
    let index = turn.sentences.iter().position(is_resolve)?;
    Some(Note::quoting(Kind::Decided, 3, vec![turn.quote(&turn.with_antecedent(index))]))
}

/// The alternatives that a plan or a report lists as not taken, and what it advises against.
pub(super) fn of_document(document: &Said) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut offset = 0;
    for block in document.sentences.chunk_by(|one, next| one.block == next.block) {
        let first = &block[0];
        if ALTERNATIVES.is_in(&first.under) && !first.is_label && first.depth <= 1 {
            let note = Note::quoting(Kind::Rejected, 5, vec![document.quote(&join(block))]);
            notes.push(note.introduced("Considered and not taken."));
        } else if let Some(index) = block.iter().position(|sentence| ADVICE_AGAINST.is_in(&sentence.lower)) {
            notes.push(Note::quoting(
                Kind::Rejected,
                4,
                vec![document.quote(&document.with_antecedent(offset + index))],
            ));
        }
        offset += block.len();
    }
    notes.truncate(MOST_ALTERNATIVES);
    notes
}
