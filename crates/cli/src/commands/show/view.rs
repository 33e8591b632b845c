//! A conversation as text for a terminal: line numbers in the margin, and the routine folded away.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use console::{Style, style, truncate_str};
use xscript_query::{Action, Body, Conversation, Entry, Outcome, Outline, Source, Step, Via};

use crate::context::Context;
use crate::output::units::moment;
use crate::output::{table, text};

const MARGIN: usize = 7;
/// Lines longer than this are hard to read, however wide the terminal.
const WIDEST: usize = 120;

#[derive(Clone, Copy)]
pub struct Unfolded {
    pub tools: bool,
    /// Thinking and injected text.
    pub asides: bool,
    pub subagents: bool,
    /// The cited line, which is never folded.
    pub line: Option<u64>,
}

pub struct View<'a> {
    context: &'a Context,
    conversation: &'a Conversation<'a>,
    unfolded: Unfolded,
    output: &'a mut dyn Write,
    width: Option<usize>,
    /// The file that the last line number belongs to, for each subagent entered.
    sources: Vec<Arc<Source>>,
    /// Injected records in a row: the first line, and their kinds.
    injected: Option<(u64, Vec<String>)>,
    follows_prose: bool,
    is_abandoned: bool,
}

impl<'a> View<'a> {
    pub fn new(
        context: &'a Context,
        conversation: &'a Conversation<'a>,
        unfolded: Unfolded,
        output: &'a mut dyn Write,
    ) -> View<'a> {
        View {
            context,
            conversation,
            unfolded,
            output,
            width: table::screen_width().map(|width| width.min(WIDEST)),
            sources: vec![Arc::new(conversation.source().clone())],
            injected: None,
            follows_prose: true,
            is_abandoned: false,
        }
    }

    /// Says whether there was anything to print.
    pub fn print(mut self, outline: &Outline) -> Result<bool> {
        let (conversation, mut has_events) = (self.conversation, false);
        let session = conversation.session();
        let project = session.cwd.as_ref().map(|cwd| self.context.show(cwd.as_ref()));
        let facts = [
            Some(session.agent.to_string()),
            project,
            session.branch.clone(),
            Some(moment(session.started)),
            Some(conversation.source().to_string()),
        ];
        writeln!(self.output, "{}", style(crate::output::sessions::title(session)).bold())?;
        writeln!(
            self.output,
            "{}",
            style(text::line(&facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))).dim()
        )?;
        conversation.outline(outline, &mut |step| -> Result<()> {
            has_events = true;
            Ok(self.step(step)?)
        })?;
        self.flush_injected()?;
        Ok(has_events)
    }

    fn room(&self) -> Option<usize> {
        self.width.map(|width| width.saturating_sub(MARGIN + 2 * (self.sources.len() - 1)).max(20))
    }

    fn line(&mut self, number: Option<u64>, content: &str) -> io::Result<()> {
        let number = style(format!("{:>5}", number.map_or(String::new(), |number| number.to_string()))).dim();
        let nesting = style("│ ".repeat(self.sources.len() - 1)).dim();
        match content.is_empty() && self.sources.len() == 1 {
            true => writeln!(self.output),
            false => writeln!(self.output, "{number}  {nesting}{content}"),
        }
    }

    fn folded(&mut self, number: Option<u64>, content: &str) -> io::Result<()> {
        if std::mem::take(&mut self.follows_prose) {
            self.line(None, "")?;
        }
        self.line(number, &truncate_str(content, self.room().unwrap_or(WIDEST), "…"))
    }

    fn block(&mut self, content: &str, indent: &str, style: &Style) -> io::Result<()> {
        let room = self.room().map(|room| room - indent.len());
        for line in text::block(content.trim_matches('\n')).replace('\t', "    ").lines() {
            let hanging = " ".repeat((line.len() - line.trim_start_matches([' ', '-', '*']).len()).min(8));
            let pieces = room.map_or(vec![line.into()], |room| {
                textwrap::wrap(line, textwrap::Options::new(room).subsequent_indent(&hanging))
            });
            for piece in pieces {
                self.line(
                    None,
                    &if piece.is_empty() {
                        String::new()
                    } else {
                        format!("{indent}{}", style.apply_to(piece))
                    },
                )?;
            }
        }
        self.follows_prose = true;
        Ok(())
    }

    fn notice(&mut self, message: &str) -> io::Result<()> {
        self.flush_injected()?;
        self.line(None, "")?;
        self.follows_prose = true;
        self.line(None, &style(format!("── {}", text::line(message))).yellow().to_string())
    }

    fn flush_injected(&mut self) -> io::Result<()> {
        let Some((line, kinds)) = self.injected.take() else { return Ok(()) };
        self.folded(
            Some(line),
            &style(format!("· injected: {}", text::line(&kinds.join(", ")))).dim().to_string(),
        )
    }

    fn step(&mut self, step: Step) -> io::Result<()> {
        match step {
            Step::Entry { entry, result } => {
                self.mark_changes(&entry)?;
                self.entry(&entry, result.as_deref())
            }
            Step::Subagent(source) => {
                self.flush_injected()?;
                let how = if self.unfolded.subagents { "" } else { "xscriptd show " };
                self.line(
                    None,
                    &format!("{} {how}{}", style("↳ subagent:").magenta(), text::line(&source.to_string())),
                )?;
                self.sources.push(Arc::new(source));
                Ok(())
            }
            _ => self.flush_injected().map(|()| _ = self.sources.pop()),
        }
    }

    /// Says when line numbers start to mean another file, and when a branch was given up.
    fn mark_changes(&mut self, entry: &Entry) -> io::Result<()> {
        if std::mem::replace(&mut self.is_abandoned, entry.abandoned) != entry.abandoned {
            self.notice(if entry.abandoned {
                "abandoned branch: this was rewound or edited away"
            } else {
                "end of the abandoned branch"
            })?;
        }
        if self
            .sources
            .last_mut()
            .is_some_and(|last| std::mem::replace(last, entry.source.clone()) != entry.source)
        {
            let is_inherited =
                entry.source.session != self.conversation.session().id && entry.event.inherited;
            self.notice(&format!(
                "{} {}",
                if is_inherited { "inherited from" } else { "lines of" },
                entry.source
            ))?;
        }
        Ok(())
    }

    fn entry(&mut self, entry: &Entry, result: Option<&Entry>) -> io::Result<()> {
        let (line, dim) = (entry.event.line, Style::new().dim());
        let is_cited = |entry: &Entry| self.unfolded.line == Some(entry.event.line);
        let is_cited = is_cited(entry) || result.is_some_and(is_cited);
        let is_open = self.unfolded.asides || is_cited;
        if let Body::Injected { kind, .. } = &entry.event.body
            && !is_open
            && entry.event.body.relay().is_none()
        {
            let (_, kinds) = self.injected.get_or_insert((line, Vec::new()));
            kinds.extend(Some(kind.clone()).filter(|kind| !kinds.contains(kind)));
            return Ok(());
        }
        self.flush_injected()?;
        match &entry.event.body {
            Body::Human { text, via } => {
                let how = match via {
                    Via::Queued => "You, mid-turn",
                    Via::Answer => "You, answering",
                    Via::Refusal => "You, refusing",
                    Via::Shell => "You, in the shell",
                    Via::Goal => "You, setting a goal",
                    Via::Voice => "You, speaking",
                    _ => "You",
                };
                self.turn(entry, how, &Style::new().blue().bright(), text, &Style::new().bold())
            }
            Body::Assistant { text } => self.turn(
                entry,
                self.conversation.session().agent.name(),
                &Style::new().green(),
                text,
                &Style::new(),
            ),
            Body::Injected { kind, text } => {
                self.turn(entry, &format!("injected: {}", text::line(kind)), &dim, text, &dim)
            }
            Body::Thinking { text } if is_open => {
                self.turn(entry, "thinking", &dim, text, &dim.clone().italic())
            }
            Body::Thinking { .. } => self.folded(
                Some(line),
                &dim.apply_to(format!("· thinking: {}", text::line(&entry.headline()))).to_string(),
            ),
            _ => self.call(entry, result, self.unfolded.tools || is_cited),
        }
    }

    fn turn(
        &mut self,
        entry: &Entry,
        speaker: &str,
        colour: &Style,
        content: &str,
        face: &Style,
    ) -> io::Result<()> {
        let time = entry
            .event
            .time
            .filter(|_| matches!(entry.event.body, Body::Human { .. }))
            .map(|time| format!("  {}", moment(time)));
        let inherited = if entry.event.inherited { "  inherited" } else { "" };
        self.line(None, "")?;
        self.line(
            Some(entry.event.line),
            &format!(
                "{}{}",
                colour.apply_to(speaker).bold(),
                style(time.unwrap_or_default() + inherited).dim()
            ),
        )?;
        self.block(content, "", &if entry.abandoned { Style::new().dim() } else { face.clone() })
    }

    fn call(&mut self, entry: &Entry, result: Option<&Entry>, is_open: bool) -> io::Result<()> {
        let (call, result) = match &entry.event.body {
            Body::ToolCall(call) => (Some(call), result),
            _ => (None, Some(entry)),
        };
        let outcome = match result.map(|result| &result.event.body) {
            Some(Body::ToolResult(result)) if result.outcome == Outcome::Error => style(" failed").red(),
            Some(Body::ToolResult(result)) if result.outcome == Outcome::Refused => style(" refused").red(),
            _ => style(""),
        };
        // A question is half of an exchange with the person.
        let shows_input = call.is_some_and(|call| is_open || matches!(call.action, Action::Question { .. }));
        let name = style(format!(
            "{} {}",
            if shows_input { '▾' } else { '▸' },
            text::line(call.map_or("result", |call| &call.tool))
        ))
        .cyan();
        let headline = if shows_input || is_open {
            String::new()
        } else {
            format!("  {}", text::line(&entry.headline()))
        };
        self.folded(Some(entry.event.line), &format!("{name}{outcome}{}", style(headline).dim()))?;
        if shows_input {
            self.block(&entry.text(), "  ", &Style::new())?;
        }
        if let Some(result) = result.filter(|_| is_open) {
            if call.is_some() {
                self.line(Some(result.event.line), &style("  result").cyan().to_string())?;
            }
            self.block(&result.text(), "  ", &Style::new().dim())?;
        }
        Ok(())
    }
}
