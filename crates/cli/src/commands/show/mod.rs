//! `xscriptd show`

mod view;

use std::io::Write;
use std::ops::RangeInclusive;

use anyhow::Result;
use xscript_query::{Conversation, Outline, Step};

use self::view::{Unfolded, View};
use crate::Outcome;
use crate::context::Context;
use crate::conversations::without_line;
use crate::output::{note, pager, text};

/// A citation shows its line with this many on each side.
const AROUND: u64 = 5;

#[derive(Debug, clap::Args)]
pub struct Show {
    /// The session, a citation as `search` prints it, or any transcript file
    session: String,
    /// Only these physical lines, unfolded: 120-140, 120- or 120
    #[arg(long, value_name = "A-B", value_parser = parse_lines)]
    lines: Option<RangeInclusive<u64>>,
    /// Unfold tool calls and their results
    #[arg(long)]
    tools: bool,
    /// Unfold everything: also thinking and injected text
    #[arg(long)]
    full: bool,
    /// Show each subagent under the call that started it
    #[arg(long)]
    subagents: bool,
    /// This version, not the best one
    #[arg(long, value_name = "N")]
    version: Option<usize>,
    /// Do not use a pager
    #[arg(long)]
    no_pager: bool,
    /// Print JSON, with nothing folded
    #[arg(long)]
    json: bool,
}

fn parse_lines(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number =
        |text: &str, default| if text.trim().is_empty() { Some(default) } else { text.trim().parse().ok() };
    let lines = number(first, 1).zip(number(last, u64::MAX)).map(|(first, last)| first..=last);
    lines
        .filter(|lines| !lines.is_empty() && *lines.start() > 0)
        .ok_or("give lines from 1 up, such as 120-140")
}

fn print_json(conversation: &Conversation<'_>, outline: Outline, output: &mut dyn Write) -> Result<()> {
    let mut lead = "[";
    conversation.outline(&outline.unpaired(), &mut |step| -> Result<()> {
        if let Step::Entry { entry, .. } = step {
            write!(
                output,
                "{}\n  {}",
                std::mem::replace(&mut lead, ","),
                text::json(&serde_json::to_string(&entry)?)
            )?;
        }
        Ok(())
    })?;
    Ok(writeln!(output, "{}", if lead == "[" { "[]" } else { "\n]" })?)
}

impl Show {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let (wanted, cited) = without_line(&self.session);
        let lines = self
            .lines
            .clone()
            .or(cited.map(|line| line.saturating_sub(AROUND)..=line.saturating_add(AROUND)));
        let mut outline = lines.clone().map_or(Outline::default(), |lines| Outline::default().lines(lines));
        if self.subagents {
            outline = outline.with_subagents();
        }
        let everything = self.full || self.lines.is_some();
        let unfolded = Unfolded {
            tools: self.tools || everything,
            asides: everything,
            subagents: self.subagents,
            line: cited,
        };
        context.converse(wanted, self.version, |conversation| {
            let has_events = pager::page(!self.no_pager && !self.json, |output| match self.json {
                true => print_json(conversation, outline.clone(), output).map(|()| true),
                false => View::new(context, conversation, unfolded, output).print(&outline),
            })?;
            if !has_events {
                note!("No events {}; `xscriptd cat` prints the records as they are.", if lines.is_some() { "on these lines" } else { "in it" });
            }
            let session = conversation.session();
            if let skipped @ 1.. = session.unknown_records + session.unreadable_lines + session.overlong_lines {
                note!("Not shown: {skipped} of its records, which are of an unknown kind, unreadable or too long.");
            }
            Ok(Outcome::Done)
        })
    }
}
