//! Markdown. Each turn is a block quote, so an unclosed fence in it ends with it.

use std::io::{self, Write};

use pulldown_cmark::{Event, Parser, Tag};

use super::{Document, facts, remarks, speaker};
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
        (r"\`*_<>[]!#|&".contains(it).then_some('\\')).into_iter().chain([if it.is_control() {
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
        .filter(|it| !it.is_control())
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

/// Keeps the formatting of `text` and disarms what a viewer would load or run: HTML, images and script links.
fn disarmed(text: &str) -> String {
    let text: String = text.chars().filter(|&it| !it.is_control() || it == '\n' || it == '\t').collect();
    let is_live = |event: &Event<'_>| match event {
        Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => true,
        Event::Start(Tag::Link { dest_url, .. }) => {
            dest_url.contains(':') && !super::html::is_web_address(dest_url)
        }
        _ => false,
    };
    let mut escaped = vec![false; text.len()];
    Parser::new(&text)
        .into_offset_iter()
        .filter(|(event, _)| is_live(event))
        .for_each(|(_, range)| escaped[range].fill(true));
    let mut result = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match character {
            '<' if escaped[at] => result.push_str("&lt;"),
            '[' if escaped[at] => result.push_str("&#91;"),
            _ => result.push(character),
        }
    }
    result
}

impl<W: Write> Markdown<W> {
    pub(super) fn new(output: W) -> Markdown<W> {
        Markdown { output, depth: 0, is_in_list: false }
    }

    fn lines(&mut self, text: &str, quoted: bool) -> io::Result<()> {
        let prefix = "> ".repeat(self.depth + usize::from(quoted));
        text.split('\n')
            .try_for_each(|line| writeln!(self.output, "{}", format!("{prefix}{line}").trim_end()))
    }

    fn paragraph(&mut self, text: &str, quoted: bool) -> io::Result<()> {
        if std::mem::take(&mut self.is_in_list) {
            self.lines("", false)?;
        }
        self.lines(text, quoted)?;
        self.lines("", false)
    }

    fn item(&mut self, entry: &Entry, text: &str) -> io::Result<()> {
        self.is_in_list = true;
        self.lines(
            &format!(
                "- {text} (line {}{})",
                entry.event.line,
                if entry.abandoned { ", abandoned branch" } else { "" }
            ),
            false,
        )
    }
}

impl<W: Write> Document for Markdown<W> {
    fn begin(&mut self, session: &Session) -> io::Result<()> {
        self.paragraph(
            &format!("# {}", literal(session.title.as_deref().unwrap_or("Untitled session"))),
            false,
        )?;
        let facts: Vec<String> = facts(session)
            .iter()
            .map(|(name, value)| format!("- {name}: {}", literal(value.trim())))
            .collect();
        self.paragraph(&facts.join("\n"), false)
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
                self.paragraph(
                    &format!(
                        "{hashes} {} · {}",
                        speaker(entry),
                        [vec![place], remarks(entry)].concat().join(" · ")
                    ),
                    false,
                )?;
                self.paragraph(&disarmed(text), true)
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
                        self.paragraph(&disarmed(text), true)
                    }
                    _ => self.item(
                        entry,
                        &format!("**{}** {}{outcome}", literal(&call.tool), code_span(&entry.headline())),
                    ),
                }
            }
            Body::Injected { kind, text } if kind == "task" => self.paragraph(&disarmed(text), true),
            _ => Ok(()),
        }
    }

    fn begin_subagent(&mut self, source: &Source) -> io::Result<()> {
        self.paragraph(
            &format!("**Subagent** {}", literal(source.part.as_ref().unwrap_or(&source.session))),
            false,
        )?;
        self.depth += 1;
        Ok(())
    }

    fn end_subagent(&mut self) -> io::Result<()> {
        (self.depth, self.is_in_list) = (self.depth.saturating_sub(1), false);
        self.lines("", false)
    }

    fn end(&mut self) -> io::Result<()> {
        Ok(())
    }
}
