//! Finds the passage that is most about some code, by the words that they share. It needs no list for any language:
//! a word counts for less the more of a session's passages have it.

use std::collections::{HashMap, HashSet};

use xscript_query::authors::Said;

/// So many letters of a word stand for all its forms.
const STEM: usize = 5;

fn stems(text: &str) -> HashSet<String> {
    let mut stems = HashSet::new();
    let mut word = String::new();
    let mut was_lower = false;
    for character in text.chars().chain([' ']) {
        // `priceCache` is two words.
        if !character.is_alphabetic() || (was_lower && character.is_uppercase()) {
            if word.chars().count() >= 3 {
                stems.insert(word.chars().take(STEM).collect());
            }
            word.clear();
        }
        if character.is_alphabetic() {
            word.extend(character.to_lowercase());
        }
        was_lower = character.is_lowercase();
    }
    stems
}

pub(super) struct Topic(HashMap<String, f64>);

impl Topic {
    /// `words` tell of the code, and `passages` are all that the session said.
    pub(super) fn new(words: &str, passages: &[Said]) -> Topic {
        let passages: Vec<HashSet<String>> = passages.iter().map(|said| stems(&said.text)).collect();
        let weight = |stem: &String| {
            let having = passages.iter().filter(|passage| passage.contains(stem)).count();
            (1.0 + passages.len() as f64 / (1.0 + having as f64)).ln()
        };
        Topic(stems(words).into_iter().map(|stem| (stem.clone(), weight(&stem))).collect())
    }

    /// A long text has some of any topic's words by chance.
    pub(super) fn score(&self, text: &str) -> f64 {
        let stems = stems(text);
        let mut weights: Vec<f64> = stems.iter().filter_map(|stem| self.0.get(stem)).copied().collect();
        // The order of a sum must not depend on that of a hash table.
        weights.sort_by(f64::total_cmp);
        weights.iter().sum::<f64>() / (stems.len().max(30) as f64).sqrt()
    }
}
