//! Text with tones, which a terminal and a page each show in their own way.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Faint,
    /// Important, but neither good nor bad.
    Neutral,
    /// Everything is archived, and will go on being so.
    Safe,
    /// Nothing is lost so far.
    Caution,
    /// Something has to be done.
    Alarm,
}

pub struct Span {
    pub tone: Tone,
    pub text: String,
}

/// It displays without its tones.
#[derive(Default)]
pub struct Text {
    pub spans: Vec<Span>,
}

impl Text {
    pub(super) fn new(tone: Tone, text: impl Into<String>) -> Text {
        Text { spans: vec![Span { tone, text: text.into() }] }
    }

    /// The separator is left out at the start.
    pub(super) fn add(&mut self, separator: &str, tone: Tone, text: impl Into<String>) {
        if !self.spans.is_empty() {
            self.spans.push(Span { tone: Tone::Plain, text: separator.into() });
        }
        self.spans.push(Span { tone, text: text.into() });
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spans.iter().try_for_each(|span| formatter.write_str(&span.text))
    }
}
