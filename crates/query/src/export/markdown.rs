//! Markdown. Each turn is a block quote, so an unclosed fence in it ends with it.

use std::io::{self, Write};

use super::disarm::disarmed;
use super::{Document, facts, remarks, speaker};
use crate::printable::{is_unprintable, is_unprintable_in_document};
use crate::{Action, Body, Entry, Outcome, Session, Source};

const LONGEST_HEADLINE: usize = 160;

pub(super) struct Markdown<W> {
    output: W,
    /// How many subagents deep.
    depth: usize,
    is_in_list: bool,
}

/// Text in which nothing is markup.
fn literal(text: &str) -> String {
    let escape = |it: char| {
        (r"\`*_<>[]!#|&".contains(it).then_some('\\')).into_iter().chain([if is_unprintable(it) {
            ' '
        } else {
            it
        }])
    };
    text.chars().flat_map(escape).collect()
}

fn code_span(text: &str) -> String {
    let text: String = text
        .chars()
        .take(LONGEST_HEADLINE)
        .chain(text.chars().nth(LONGEST_HEADLINE).map(|_| '…'))
        .filter(|&it| !is_unprintable(it))
        .collect();
    let fence = "`".repeat(text.split(|it| it != '`').map(str::len).max().unwrap_or(0) + 1);
    if fence.len() > 1 {
        format!("{fence} {text} {fence}")
    } else if text.is_empty() {
        text
    } else {
        format!("`{text}`")
    }
}

fn quoted(text: &str, depth: usize) -> String {
    let prefix = "> ".repeat(depth);
    text.split('\n').map(|line| format!("{prefix}{line}").trim_end().to_owned() + "\n").collect()
}

impl<W: Write> Markdown<W> {
    pub(super) fn new(output: W) -> Markdown<W> {
        Markdown { output, depth: 0, is_in_list: false }
    }

    fn lines(&mut self, text: &str) -> io::Result<()> {
        self.output.write_all(quoted(text, self.depth).as_bytes())
    }

    fn end_list(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_in_list) { self.lines("") } else { Ok(()) }
    }

    fn paragraph(&mut self, text: &str) -> io::Result<()> {
        self.end_list()?;
        self.lines(text)?;
        self.lines("")
    }

    /// It is quoted before it is disarmed, because the marks move the tab stops that decide what is code.
    fn quote(&mut self, text: &str) -> io::Result<()> {
        self.end_list()?;
        let text = text.replace(is_unprintable_in_document, "");
        self.output.write_all(disarmed(quoted(&text, self.depth + 1)).as_bytes())?;
        self.lines("")
    }

    fn item(&mut self, entry: &Entry, text: &str) -> io::Result<()> {
        self.is_in_list = true;
        self.lines(&format!(
            "- {text} (line {}{})",
            entry.event.line,
            if entry.abandoned { ", abandoned branch" } else { "" }
        ))
    }
}

impl<W: Write> Document for Markdown<W> {
    fn begin(&mut self, session: &Session) -> io::Result<()> {
        self.paragraph(&format!("# {}", literal(session.title.as_deref().unwrap_or("Untitled session"))))?;
        let facts: Vec<String> = facts(session)
            .iter()
            .map(|(name, value)| format!("- {name}: {}", literal(value.trim())))
            .collect();
        self.paragraph(&facts.join("\n"))
    }

    fn entry(&mut self, entry: &Entry, result: Option<&Entry>) -> io::Result<()> {
        match &entry.event.body {
            Body::Human { text, .. } | Body::Assistant { text } => {
                let is_elsewhere = entry.event.inherited || entry.source.part.is_some();
                let place = if is_elsewhere {
                    literal(&entry.citation().to_string())
                } else {
                    format!("line {}", entry.event.line)
                };
                let hashes = if matches!(entry.event.body, Body::Human { .. }) { "##" } else { "###" };
                self.paragraph(&format!(
                    "{hashes} {} · {}",
                    speaker(entry),
                    [vec![place], remarks(entry)].concat().join(" · ")
                ))?;
                self.quote(text)
            }
            Body::ToolCall(call) => {
                let outcome = match result.map(|result| &result.event.body) {
                    Some(Body::ToolResult(result)) if result.outcome == Outcome::Error => ", failed",
                    Some(Body::ToolResult(result)) if result.outcome == Outcome::Refused => ", refused",
                    _ => "",
                };
                match &call.action {
                    Action::Plan { text } | Action::Question { text } if !text.is_empty() => {
                        self.item(entry, &format!("**{}**{outcome}", literal(&call.tool)))?;
                        self.quote(text)
                    }
                    _ => self.item(
                        entry,
                        &format!("**{}** {}{outcome}", literal(&call.tool), code_span(&entry.headline())),
                    ),
                }
            }
            Body::Injected { kind, text } if kind == "task" => self.quote(text),
            _ => Ok(()),
        }
    }

    fn begin_subagent(&mut self, source: &Source) -> io::Result<()> {
        self.paragraph(&format!(
            "**Subagent** {}",
            literal(source.part.as_ref().unwrap_or(&source.session))
        ))?;
        self.depth += 1;
        Ok(())
    }

    fn end_subagent(&mut self) -> io::Result<()> {
        (self.depth, self.is_in_list) = (self.depth.saturating_sub(1), false);
        self.lines("")
    }

    fn end(&mut self) -> io::Result<()> {
        Ok(())
    }
}
