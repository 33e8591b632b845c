mod view;

use std::io::Write;

use anyhow::Result;
use xscript_query::{Conversation, Outline, Step, Window};

use self::view::{Unfolded, View};
use crate::Outcome;
use crate::context::Context;
use crate::output::{note, pager, text};

#[derive(Debug, clap::Args)]
pub struct Show {
    /// The session, a citation as `search` prints it, or any transcript file
    session: String,
    /// Only these physical lines, unfolded: 120-140, 120- or 120
    #[arg(long, value_name = "A-B")]
    lines: Option<Window>,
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
        let everything = self.full || self.lines.is_some();
        context.converse_at(&self.session, self.version, |conversation, cited| {
            let lines = self.lines.or(cited.map(Window::around));
            let mut outline = lines.map_or(Outline::default(), |lines| Outline::default().window(lines));
            if self.subagents {
                outline = outline.with_subagents();
            }
            let tools = self.tools || everything;
            let unfolded = Unfolded { tools, asides: everything, subagents: self.subagents, line: cited };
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
