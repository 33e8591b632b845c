//! Results go to stdout; progress and messages go to stderr.

pub mod desktop;
pub mod markdown;
pub mod pager;
pub mod progress;
pub mod scrubbing;
pub mod sessions;
pub mod table;

use std::io;

pub use xscript_text::printable as text;
pub use xscript_text::units;

/// A reader that has seen enough, as `head` does, must neither stop the command nor change its exit status.
pub fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Prints a line of the result. Unlike `println!`, it never panics.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        $crate::output::unless_closed(writeln!(std::io::stdout(), $($argument)*))
    }};
}

/// Prints a message. With nowhere to print it, there is nothing more to do.
macro_rules! note {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stderr(), $($argument)*);
    }};
}

pub(crate) use {note, say};

/// Breaks a sentence between words to fit the screen. Commands are not given to this, so that they copy whole.
pub fn wrapped(line: &str, indent: usize) -> String {
    let (width, indent) = (table::screen_width().unwrap_or(usize::MAX).max(2 * indent), " ".repeat(indent));
    let options = textwrap::Options::new(width).subsequent_indent(&indent).break_words(false);
    textwrap::fill(line, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    say!("{}", text::json(&serde_json::to_string_pretty(value)?))
}
