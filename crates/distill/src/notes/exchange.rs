//! What the person said at one go, and all that the agent did about it.

use xscript_query::{Relay, Via};

use super::note::Quote;
use super::prose::{Sentence, sentences, typed_sentences};
use crate::actions::clipped;
use crate::item::Place;

pub(super) const PERSON: &str = "Person";
pub(super) const AGENT: &str = "Agent";
pub(super) const PLAN: &str = "Plan";
pub(super) const LONGEST_QUOTE: usize = 260;
/// Of a longer turn, all but the start and the end is taken for a paste.
const LONGEST_TYPED: usize = 1500;
const TYPED_AT_START: usize = 4;

/// A turn, a reply or a plan.
#[derive(Clone, Debug)]
pub(super) struct Said {
    pub(super) place: Place,
    pub(super) speaker: &'static str,
    pub(super) sentences: Vec<Sentence>,
    pub(super) bytes: usize,
}

impl Said {
    pub(super) fn written(speaker: &'static str, place: &Place, markdown: &str) -> Said {
        Said { place: place.clone(), speaker, sentences: sentences(markdown), bytes: markdown.len() }
    }

    pub(super) fn typed(speaker: &'static str, place: &Place, text: &str) -> Said {
        let mut sentences = typed_sentences(xscript_agents::unwrapped(text));
        if text.len() > LONGEST_TYPED {
            let mut bytes = 0;
            let start = sentences.iter().take(TYPED_AT_START).take_while(|sentence| {
                bytes += sentence.text.len();
                bytes <= LONGEST_TYPED / 3 || sentence.block == 1 && sentence.starts_block
            });
            let start = start.count();
            sentences.drain(start..sentences.len().saturating_sub(1).max(start));
        }
        Said { place: place.clone(), speaker, sentences, bytes: text.len() }
    }

    pub(super) fn quote(&self, text: &str) -> Quote {
        self.quote_up_to(text, LONGEST_QUOTE)
    }

    pub(super) fn quote_up_to(&self, text: &str, longest: usize) -> Quote {
        Quote { place: self.place.clone(), speaker: self.speaker.into(), text: clipped(text, longest) }
    }

    pub(super) fn text(&self) -> String {
        join(&self.sentences)
    }

    /// Its first sentences, until they have said `enough` bytes.
    pub(super) fn opening(&self, enough: usize) -> String {
        let mut bytes = 0;
        let prose = self.sentences.iter().filter(|sentence| !sentence.is_label || self.sentences.len() == 1);
        join(prose.take_while(|sentence| {
            let is_wanted = bytes < enough;
            bytes += sentence.text.len();
            is_wanted
        }))
    }

    /// A sentence with all of its paragraph or list item, if that is short.
    pub(super) fn in_context(&self, index: usize) -> String {
        let block = join(self.sentences.iter().filter(|other| other.block == self.sentences[index].block));
        if block.len() <= LONGEST_QUOTE { block } else { self.with_antecedent(index) }
    }

    /// A sentence, with the one before it if it leans on that.
    pub(super) fn with_antecedent(&self, index: usize) -> String {
        let sentence = &self.sentences[index];
        let leans =
            |word: &str| ["it", "that", "this", "them", "they", "those", "these", "one"].contains(&word);
        let has_pronoun = sentence.lower.split(|it: char| !it.is_alphabetic()).take(7).any(leans);
        let needs_it = (has_pronoun || sentence.words() < 6) && !sentence.starts_block;
        join(&self.sentences[index.saturating_sub(usize::from(needs_it))..=index])
    }
}

pub(super) fn join<'a>(sentences: impl IntoIterator<Item = &'a Sentence>) -> String {
    let mut text = String::new();
    for sentence in sentences {
        if !text.is_empty() {
            let is_unpunctuated = text.ends_with(|it: char| it.is_alphanumeric() || it == '`');
            text += if is_unpunctuated && sentence.starts_block { "; " } else { " " };
        }
        text += &sentence.text;
    }
    text
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Person(Via),
    Relayed(Relay),
}

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub(super) said: Said,
    pub(super) origin: Origin,
}

impl Request {
    /// Whether the words are somebody's own, and not a model's.
    pub(super) fn is_spoken(&self) -> bool {
        matches!(self.origin, Origin::Person(_) | Origin::Relayed(Relay::Channel))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Exchange {
    /// The turns that came with no reply between them.
    pub(super) requests: Vec<Request>,
    pub(super) first_reply: Option<Said>,
    pub(super) last_reply: Option<Said>,
    /// Whether calls came after the last reply, which is then no report but a remark on the way.
    pub(super) is_cut_short: bool,
    pub(super) calls: u64,
    /// The first few files that were changed.
    pub(super) changed: Vec<String>,
}

impl Exchange {
    /// The reply with which the agent handed back.
    pub(super) fn report(&self) -> Option<&Said> {
        self.last_reply.as_ref().filter(|_| !self.is_cut_short)
    }

    pub(super) fn is_answered(&self) -> bool {
        self.calls > 0 || self.first_reply.is_some()
    }
}
