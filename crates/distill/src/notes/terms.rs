//! The words that say what a sentence is about, by which two sentences are known to be about one thing.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

/// Words of any subject, and the verbs that any piece of work is told with.
const COMMON: &str = "about actually add added after again agree all already also and any are around back because been \
    before being both but can change changed changes check code could current currently did does doing don done each \
    even every file files first fix fixed for from get going good got had has have here how instead into isn its just \
    keep know later left let like look make maybe more most much need needed needs new next not now off once one only \
    other our out over please rather really remove removed right run said same see should since some something still \
    such sure than that the their them then there these they thing things think this those though through too two \
    under until update updated use used uses using very want was way well were what when where whether which while who \
    why will with without work would yes yet you your";
static COMMON_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| COMMON.split_ascii_whitespace().collect());
/// So many letters of a word stand for all its forms.
const STEM: usize = 6;

#[derive(Clone, Debug, Default)]
pub(crate) struct Terms(BTreeSet<String>);

impl Terms {
    pub(crate) fn of(text: &str) -> Terms {
        let mut terms = BTreeSet::new();
        for word in text.split(|it: char| !it.is_alphanumeric() && it != '_') {
            let word = word.to_lowercase();
            let letters: Vec<char> = word.chars().collect();
            if letters.first().is_some_and(|&it| it >= '\u{2e80}') {
                terms.extend(letters.windows(2).map(String::from_iter));
            } else if letters.len() >= 3 && !COMMON_WORDS.contains(word.as_str()) {
                terms.insert(word.trim_end_matches('s').chars().take(STEM).collect());
            }
        }
        Terms(terms)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn shared(&self, other: &Terms) -> usize {
        self.0.iter().filter(|term| other.0.contains(*term)).count()
    }

    /// Whether `other` has at least `percent` of these, and more than one unless there is no more.
    pub(crate) fn are_within(&self, other: &Terms, percent: usize) -> bool {
        let shared = self.shared(other);
        shared >= self.len().clamp(1, 2) && shared * 100 >= self.len() * percent
    }
}
