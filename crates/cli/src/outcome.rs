//! How a command ends.

use crate::output::text;

/// How a command that ran to its end went. Wrong usage, which clap reports, is 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Done,
    NeedsAttention,
    Failed,
}

impl Outcome {
    pub fn attention_if(condition: bool) -> Outcome {
        if condition { Outcome::NeedsAttention } else { Outcome::Done }
    }
}

/// Exits as clap does, for a mistake that it cannot see.
pub fn usage_error(message: &dyn std::fmt::Display) -> ! {
    let message = text::block(&message.to_string());
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{message}\n")).exit()
}
