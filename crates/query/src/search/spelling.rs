//! The words of a query that occur nowhere, and what may have been meant.

use serde::Serialize;
use strsim::damerau_levenshtein;
use xscript_index::{Absent, Query};

use crate::{Archive, Error, Filter};

const MOST_CORRECTED: usize = 5;
const MOST_STEMS_TRIED: usize = 6;

/// A word of a query that matches nothing in the archive.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UnknownWord {
    /// As it was typed.
    pub word: String,
    /// A word that is spelled nearly so, and does occur.
    pub near: Option<String>,
    /// The search takes the words that begin with this instead.
    pub beginning: Option<String>,
}

impl Archive {
    /// The index holds only stems, so the whole word is taken from a hit of each stem that is near.
    fn word_near(&self, word: &str) -> Result<Option<String>, Error> {
        let letters: Vec<char> = word.chars().collect();
        if !(4..=40).contains(&letters.len()) || !letters.iter().all(|letter| letter.is_alphabetic()) {
            return Ok(None);
        }
        let allowed = if letters.len() < 8 { 1 } else { 2 };
        let distance = |stem: &str| {
            let length = stem.chars().count();
            let starts = (length.saturating_sub(1)..=length + 1).filter_map(|end| letters.get(..end));
            let nearest = starts.map(|start| damerau_levenshtein(&String::from_iter(start), stem)).min();
            nearest.filter(|&nearest| nearest <= allowed && length + 6 > letters.len() && length >= 3)
        };
        let mut stems = self.index.stems_from(letters[0])?;
        stems.retain(|(stem, _)| distance(stem).is_some());
        stems.sort_by_cached_key(|(stem, passages)| {
            (damerau_levenshtein(word, stem), std::cmp::Reverse(*passages))
        });
        let mut words = Vec::new();
        for (stem, _) in stems.iter().take(MOST_STEMS_TRIED) {
            for hit in self.search(stem, &Filter::default(), 5)? {
                let marked =
                    hit.excerpt.highlights.iter().filter_map(|range| hit.excerpt.snippet.get(range.clone()));
                words.extend(marked.map(str::to_lowercase));
            }
        }
        words.retain(|other| damerau_levenshtein(word, other) <= allowed + 1 && other != word);
        Ok(words.into_iter().min_by_key(|other| damerau_levenshtein(word, other)))
    }

    /// The words of `query` that [`Archive::search`] finds nowhere, whatever its filter.
    pub fn unknown_words(&self, query: &str) -> Result<Vec<UnknownWord>, Error> {
        let Some(mut query) = Query::parse(query) else { return Ok(Vec::new()) };
        let mut unknown = Vec::new();
        for Absent { word, beginning } in self.index.widen(&mut query)? {
            // A hash or a path may be found without being a word.
            if self.direct_hits(std::slice::from_ref(&word), &Filter::default(), 1)?.is_empty() {
                let near =
                    if unknown.len() < MOST_CORRECTED { self.word_near(&word.to_lowercase())? } else { None };
                unknown.push(UnknownWord { word, near, beginning });
            }
        }
        Ok(unknown)
    }
}

impl std::fmt::Display for UnknownWord {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Nothing matches {:?}", self.word)?;
        match &self.near {
            Some(near) => write!(formatter, "; did you mean {near:?}?")?,
            None => write!(formatter, ".")?,
        }
        match &self.beginning {
            Some(beginning) => write!(formatter, " Words that begin with {beginning:?} were tried."),
            None => Ok(()),
        }
    }
}
