//! Makes a title of any text.

use serde::{Deserialize, Serialize};

use super::content::IMAGE;

const LONGEST_TITLE: usize = 500;

/// What a title was made from, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Source {
    /// A prompt copied from the parent.
    Inherited,
    /// A built-in or shell command, which seldom says what the session is about.
    Aside,
    Prompt,
    /// The client made it up.
    Client,
}

/// The start of `text` on one line, cut where no credential can be, because masking comes later.
pub(crate) fn one_line(text: &str) -> Option<String> {
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    let words = words.filter(|word| !word.is_empty() && *word != IMAGE);
    let mut characters = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut title: String = characters.by_ref().take(LONGEST_TITLE).collect();
    if let Some(next) = characters.next() {
        // Some scripts have no spaces, but neither do credentials use them.
        let is_gap = |character: char| character == ' ' || character >= '\u{2e80}';
        if !is_gap(next) {
            title.truncate(title.rfind(is_gap).unwrap_or(0));
        }
        // A private key has white space inside, and is recognised by both of its ends.
        if let Some(key) = title.rfind("-----BEGIN") {
            title.truncate(key);
        }
        title.truncate(title.trim_end().len());
    }
    (!title.is_empty()).then_some(title)
}
