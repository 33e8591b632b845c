//! Makes untrusted text safe for a terminal and for a shell.

use std::borrow::Cow;

/// Control characters drive a terminal, and direction marks can reorder what stands beside them.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// As [`is_unprintable`], for text that keeps its lines and tabs.
pub fn is_unprintable_in_block(character: char) -> bool {
    is_unprintable(character) && !matches!(character, '\n' | '\t')
}

/// `text` with an escape, such as `\u{1b}`, for each character that `is_unsafe`.
pub fn spelled_out(text: &str, is_unsafe: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unsafe(character) {
            true => safe.extend(character.escape_default()),
            false => safe.push(character),
        }
    }
    safe
}

pub fn line(text: &str) -> String {
    spelled_out(text, is_unprintable)
}

/// Text that keeps its lines and tabs.
pub fn block(text: &str) -> String {
    spelled_out(&text.replace("\r\n", "\n"), is_unprintable_in_block)
}

/// One shell word; `None` if no quoting would make it safe to print and paste.
pub fn shell_word(word: &str) -> Option<String> {
    shlex::try_quote(word).ok().filter(|_| !word.contains(is_unprintable)).map(Cow::into_owned)
}

/// The pattern of a colour code after its escape character. Masking must see through all that a page leaves out.
pub const COLOUR_CODE: &str = r"\[[0-9;:?]*[A-Za-z]";

/// As [`is_unprintable_in_block`], for HTML and Markdown, where Unicode's own line breaks do no harm.
pub fn is_unprintable_in_document(character: char) -> bool {
    is_unprintable_in_block(character) && !matches!(character, '\u{2028}' | '\u{2029}')
}

/// JSON that means the same and cannot drive a terminal: serde_json leaves the C1 controls as they are.
pub fn json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character > '~' && is_unprintable(character) {
            true => safe += &format!("\\u{:04x}", u32::from(character)),
            false => safe.push(character),
        }
    }
    safe
}
