//! Makes untrusted text safe for a terminal and for a shell.

use std::borrow::Cow;

/// Control characters drive the terminal, and direction marks can reorder what stands beside them.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, is_allowed: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unsafe(character) && !is_allowed(character) {
            true => safe.extend(character.escape_default()),
            false => safe.push(character),
        }
    }
    safe
}

/// Text for one line.
pub fn line(text: &str) -> String {
    escape(text, |_| false)
}

/// Text that keeps its lines and tabs.
pub fn block(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), |character| matches!(character, '\n' | '\t'))
}

/// JSON that means the same and cannot drive a terminal: serde_json leaves the C1 controls as they are.
pub fn json(json: &str) -> Cow<'_, str> {
    let is_raw = |character: char| character > '~' && is_unsafe(character);
    if !json.contains(is_raw) {
        return json.into();
    }
    let escaped = |character: char| {
        if is_raw(character) { format!("\\u{:04x}", u32::from(character)) } else { character.into() }
    };
    json.chars().map(escaped).collect()
}

/// One shell word; `None` if no quoting would make it safe to print and paste.
pub fn shell_word(word: &str) -> Option<String> {
    shlex::try_quote(word).ok().filter(|_| !word.contains(is_unsafe)).map(Cow::into_owned)
}
