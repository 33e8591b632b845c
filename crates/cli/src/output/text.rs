//! Makes untrusted text safe for a terminal and for a shell.

use std::borrow::Cow;

pub use xscript_query::printable::json;
use xscript_query::printable::{is_unprintable, is_unprintable_in_block, spelled_out};

/// Text for one line.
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
