//! Results go to stdout; progress and messages go to stderr.

pub mod progress;
pub mod table;
pub mod text;
pub mod units;

use std::io::{self, Write};

/// Prints a line of the result. Unlike `println!`, a closed pipe is an error and not a panic.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($argument)*)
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

/// Prints a value as JSON.
pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    let mut output = io::BufWriter::new(io::stdout().lock());
    writeln!(output, "{}", text::json(&serde_json::to_string_pretty(value)?))?;
    output.flush()
}
