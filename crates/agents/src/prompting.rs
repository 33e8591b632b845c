//! One call of a client's model: how it is made, and how it can end.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use xscript_process::Exec;

/// A call that goes where the person's own would go, runs nothing of theirs, and leaves no transcript.
#[derive(Clone, Copy)]
pub struct Prompting {
    /// Adds the arguments to `client`, which gets the prompt on stdin and runs in the empty, private `folder`.
    pub command: fn(client: Exec, caller: &Caller, system_prompt: &str, folder: &Path) -> io::Result<Exec>,
    /// The model for a caller who names none, unless that is left to the client.
    pub usual_model: fn(&Caller) -> Option<String>,
    /// Patterns for the variables that choose a provider or a model. None of them is a key.
    pub routing_variables: &'static [&'static str],
    /// The longest prompt that it reads whole.
    pub limit: PromptLimit,
    /// Reads what it printed, if that is in the format expected.
    pub reply: fn(stdout: &str) -> Option<Result<Answer, Failure>>,
}

/// What the person has chosen for a call.
#[derive(Default)]
pub struct Caller {
    /// Where the client keeps their settings.
    pub root: PathBuf,
    pub model: Option<String>,
    /// Variables that outrank both the environment and the client's settings.
    pub env: BTreeMap<String, String>,
}

/// The length of a prompt, as a client counts it.
#[derive(Clone, Copy)]
pub enum PromptLimit {
    Bytes(usize),
    Characters(usize),
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub text: String,
    pub spent: Spent,
}

/// What a call took, as far as the client reported it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    /// Input and output, cached or not.
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("interrupted")]
    Interrupted,
    /// This prompt will never be answered: it does not fit in one call, or the provider refuses it.
    #[error("{0}")]
    TooLong(String),
    /// Its provider wants no more calls for now.
    #[error("{reason}{}", until.map(end_of_limit).unwrap_or_default())]
    RateLimited { reason: String, until: Option<Timestamp> },
    #[error("{0}")]
    NoAnswer(String),
}

impl Failure {
    /// Whether the next session is likely to fare no better.
    pub fn is_the_models(&self) -> bool {
        matches!(self, Failure::RateLimited { .. } | Failure::NoAnswer(_))
    }
}

fn end_of_limit(until: Timestamp) -> String {
    format!(" (the limit ends at {})", xscript_text::units::moment(until))
}

/// Only a missing or empty file counts as no settings: one that cannot be read may name a gateway.
pub(crate) fn read_settings<T: Default>(path: &Path, parse: fn(&str) -> Result<T, String>) -> io::Result<T> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text.map_err(|error| error.to_string()),
    };
    let settings = text.and_then(|text| match text.trim_start_matches('\u{feff}').trim_end() {
        "" => Ok(T::default()),
        text => parse(text),
    });
    settings.map_err(|cause| io::Error::other(format!("cannot read {}; mend it: {cause}", path.display())))
}
