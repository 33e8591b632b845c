//! A model's brief for reading, with a mark on each claim that does not hold.

use jiff::Timestamp;
use serde::Serialize;
use xscript_query::{BriefLine, KeptBrief, ModelBrief, Support};
use xscript_text::units::moment;

/// It is printed as JSON or as [`AsWritten::markdown`].
#[derive(Clone, Debug, Serialize)]
pub struct AsWritten {
    source: String,
    written: Timestamp,
    stale: bool,
    claims: usize,
    unverified: usize,
    #[serde(flatten)]
    brief: ModelBrief,
}

fn marked(line: &BriefLine) -> String {
    if line.holds != Some(false) {
        return line.text.clone();
    }
    let faults = line.evidence.iter().filter_map(|evidence| match evidence.support {
        Support::Found => None,
        Support::NotFound => Some(format!("the quote is not in line {}", evidence.line)),
        Support::NoSuchLine => Some(format!("nothing is said in line {}", evidence.line)),
        Support::NoQuote => Some(format!("too little is quoted of line {}", evidence.line)),
    });
    let faults = faults.collect::<Vec<_>>().join("; ");
    format!("{} **[UNVERIFIED: {}]**", line.text, if faults.is_empty() { "no citation" } else { &faults })
}

impl AsWritten {
    pub fn of(kept: KeptBrief) -> AsWritten {
        let verdicts = kept.brief.lines.iter().filter_map(|line| line.holds);
        AsWritten {
            source: kept.source.to_string(),
            written: kept.written,
            stale: kept.stale,
            claims: verdicts.clone().count(),
            unverified: verdicts.filter(|holds| !holds).count(),
            brief: kept.brief,
        }
    }

    /// The claims that failed their check, each with its mark.
    pub fn unverified(&self) -> impl Iterator<Item = String> {
        self.brief.lines.iter().filter(|line| line.holds == Some(false)).map(marked)
    }

    /// It is as untrusted as the transcript.
    pub fn markdown(&self) -> String {
        let AsWritten { source, claims, unverified, brief, .. } = self;
        let mut lines = vec![format!(
            "> A brief of {source}, written by {} ({}). Quotes were found for {} of {claims} claims.",
            brief.model,
            moment(self.written),
            claims - unverified,
        )];
        if self.stale {
            lines.push("> **Stale:** the session has changed since. `--model` writes a new one.".into());
        }
        lines.push(String::new());
        lines.extend(brief.lines.iter().map(marked));
        lines.join("\n")
    }
}
