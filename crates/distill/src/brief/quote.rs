//! One sentence that a brief could quote.

use serde::Serialize;

use crate::item::Place;

/// Shorter sentences are not worth more for being shorter still.
const SHORT_SENTENCE: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Section {
    Intent,
    Decisions,
    Rejected,
    Open,
    Ending,
}

impl Section {
    pub(super) fn heading(self) -> &'static str {
        match self {
            Section::Intent => "\n## Intent\n",
            // A confident diagnosis is often overturned, so the order is kept and said.
            Section::Decisions => {
                "\n## Decisions and pivots, in order (later ones may overturn earlier ones)\n"
            }
            Section::Rejected => "\n## Rejected or deferred\n",
            Section::Open => "\n## Still open\n",
            Section::Ending => "\n## How it ended\n",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Quote {
    pub(super) section: Section,
    #[serde(skip)]
    pub(super) turn: usize,
    /// Its place among the sentences of its turn.
    #[serde(skip)]
    pub(super) index: usize,
    #[serde(flatten)]
    pub(super) place: Place,
    #[serde(serialize_with = "without_emphasis")]
    pub(super) speaker: String,
    pub(super) text: String,
    #[serde(skip)]
    pub(super) worth: f64,
}

fn without_emphasis<S: serde::Serializer>(speaker: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&speaker.replace('*', ""))
}

/// The quotes worth most for their length come first.
pub(super) fn sort_by_worth(quotes: &mut [Quote]) {
    let density = |quote: &Quote| quote.worth / (quote.text.len().max(SHORT_SENTENCE) as f64).sqrt();
    quotes.sort_by(|one, other| density(other).total_cmp(&density(one)).then(other.turn.cmp(&one.turn)));
}

impl Quote {
    pub(super) fn lead(&self) -> String {
        format!("- {} {}: ", self.place, self.speaker)
    }
}
