//! Prints a model's brief, with a mark on each claim that does not hold.

use std::io;

use jiff::Timestamp;
use serde::Serialize;
use xscript_query::{BriefLine, KeptBrief, ModelBrief, Source, Support};

use crate::output::units::moment;
use crate::output::{self, say, text};

#[derive(Serialize)]
pub struct Page<'a> {
    source: String,
    written: Timestamp,
    stale: bool,
    claims: usize,
    unverified: usize,
    #[serde(flatten)]
    brief: &'a ModelBrief,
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

impl<'a> Page<'a> {
    pub fn new(brief: &'a ModelBrief, source: &Source) -> Page<'a> {
        let verdicts = brief.lines.iter().filter_map(|line| line.holds);
        let (claims, unverified) = (verdicts.clone().count(), verdicts.filter(|holds| !holds).count());
        Page {
            source: source.to_string(),
            written: Timestamp::now(),
            stale: false,
            claims,
            unverified,
            brief,
        }
    }

    pub fn kept(kept: &'a KeptBrief) -> Page<'a> {
        Page { written: kept.written, stale: kept.stale, ..Page::new(&kept.brief, &kept.source) }
    }

    pub fn print(&self, as_json: bool) -> io::Result<()> {
        if as_json {
            return output::json(self);
        }
        let Page { source, claims, unverified, brief, .. } = self;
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
        say!("{}", text::block(&lines.join("\n")))
    }
}
