//! Markdown. Each turn is a block quote, so an unclosed fence in it ends with it.

use std::io::{self, Write};

use xscript_agents::{Action, Body, Relay};

use crate::disarm::disarmed;
use crate::document::{Document, Heading, Item, NoteList};
use xscript_text::printable::{is_unprintable, is_unprintable_in_document};

const LONGEST_HEADLINE: usize = 160;

/// Writes Markdown as its items come.
pub struct Markdown<W> {
    output: W,
    /// How many subagents deep.
    depth: usize,
    is_in_list: bool,
}

/// Text in which nothing is markup.
fn literal(text: &str) -> String {
    let mut literal = String::new();
    for character in text.chars() {
        if r"\`*_<>[]!#|&".contains(character) {
            literal.push('\\');
        }
        literal.push(if is_unprintable(character) { ' ' } else { character });
    }
    literal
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
    pub fn new(output: W) -> Markdown<W> {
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
        self.output.write_all(disarmed(&quoted(&text, self.depth + 1)).as_bytes())?;
        self.lines("")
    }

    fn bullet(&mut self, item: &Item<'_>, text: &str) -> io::Result<()> {
        self.is_in_list = true;
        let mark = if item.abandoned { ", abandoned branch" } else { "" };
        self.lines(&format!("- {text} (line {}{mark})", item.event.line))
    }
}

impl<W: Write> Document for Markdown<W> {
    fn begin(&mut self, heading: &Heading) -> io::Result<()> {
        self.paragraph(&format!("# {}", literal(&heading.title)))?;
        let facts = heading.facts.iter().map(|(name, value)| format!("- {name}: {}", literal(value.trim())));
        self.paragraph(&facts.collect::<Vec<_>>().join("\n"))?;
        for NoteList { heading, lines } in &heading.notes {
            self.paragraph(&format!("## {}", literal(heading)))?;
            let lines: Vec<String> = lines.iter().map(|line| format!("- {}", literal(line))).collect();
            self.paragraph(&lines.join("\n"))?;
        }
        Ok(())
    }

    fn item(&mut self, item: &Item<'_>, result: Option<&Item<'_>>) -> io::Result<()> {
        match &item.event.body {
            Body::Human { text, .. } | Body::Assistant { text } => {
                let is_elsewhere = item.event.inherited || item.is_in_part;
                let place = if is_elsewhere {
                    literal(&item.citation())
                } else {
                    format!("line {}", item.event.line)
                };
                let hashes = if matches!(item.event.body, Body::Human { .. }) { "##" } else { "###" };
                let about = [vec![place], item.remarks(crate::document::in_utc)].concat().join(" · ");
                self.paragraph(&format!("{hashes} {} · {about}", item.speaker()))?;
                self.quote(text)
            }
            Body::ToolCall(call) => {
                let tool = literal(&call.tool);
                let outcome = result.and_then(Item::failure).map_or(String::new(), |it| format!(", {it}"));
                match &call.action {
                    Action::Plan { text } | Action::Question { text } if !text.is_empty() => {
                        self.bullet(item, &format!("**{tool}**{outcome}"))?;
                        self.quote(text)
                    }
                    _ => self.bullet(item, &format!("**{tool}** {}{outcome}", code_span(&item.headline))),
                }
            }
            body => match body.relay() {
                Some(Relay::Task) => self.quote(body.text()),
                Some(relay) => {
                    self.paragraph(&format!("## {} · line {}", relay.label(), item.event.line))?;
                    self.quote(body.text())
                }
                None => Ok(()),
            },
        }
    }

    fn begin_subagent(&mut self, task: &str) -> io::Result<()> {
        self.paragraph(&format!("**Subagent** {}", literal(task)))?;
        self.depth += 1;
        Ok(())
    }

    fn end_subagent(&mut self) -> io::Result<()> {
        self.depth = self.depth.saturating_sub(1);
        self.is_in_list = false;
        self.lines("")
    }

    fn end(&mut self) -> io::Result<()> {
        Ok(())
    }
}
