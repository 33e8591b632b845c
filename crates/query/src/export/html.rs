//! One self-contained page. Every piece of transcript text goes through `escape` or `prose`.

use std::io::{self, Write};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{Document, facts, is_unprintable, remarks, speaker};
use crate::{Action, Body, Entry, Outcome, Session, Source};

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const LONGEST_HEADLINE: usize = 200;

pub(super) struct Page<W> {
    output: W,
    /// The file that needs no name in front of its line numbers.
    main: String,
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' | '\'' => escaped.push_str(&format!("&#{};", u32::from(character))),
            '\r' => {}
            _ if is_unprintable(character) && !matches!(character, '\n' | '\t') => escaped.push('\u{fffd}'),
            _ => escaped.push(character),
        }
    }
    escaped
}

pub(super) fn is_web_address(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

/// Renders Markdown. HTML in it is shown as text, an image is its description, and only web links stay links.
fn prose(text: &str) -> String {
    let text = text.replace(|it: char| is_unprintable(it) && !matches!(it, '\n' | '\t' | '\r'), "\u{fffd}");
    let mut links = Vec::new();
    let events = Parser::new_ext(
        &text,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS,
    );
    let safe = events.filter_map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) => Some(Event::Text(html)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
        Event::Start(Tag::Link { ref dest_url, .. }) => {
            links.push(is_web_address(dest_url));
            is_web_address(dest_url).then_some(event)
        }
        Event::End(TagEnd::Link) => links.pop().unwrap_or(false).then_some(event),
        event => Some(event),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, safe);
    html
}

impl<W: Write> Page<W> {
    pub(super) fn new(output: W) -> Page<W> {
        Page { output, main: String::new() }
    }

    /// The attributes of an entry's element, and the link to it that stands in the margin.
    fn place(&self, entry: &Entry, class: &str) -> (String, String) {
        let (line, source) = (entry.event.line, entry.source.to_string());
        let id = if source == self.main { format!("L{line}") } else { escape(&format!("{source}-L{line}")) };
        let abandoned = if entry.abandoned { " abandoned" } else { "" };
        let link = format!(
            r##"<a class="line" href="#{id}" title="{}">{line}</a>"##,
            escape(&entry.citation().to_string())
        );
        (format!(r#"class="{class}{abandoned}" id="{id}""#), link)
    }

    fn folded(&mut self, entry: &Entry, class: &str, label: &str, body: &str) -> io::Result<()> {
        let (attributes, link) = self.place(entry, class);
        let headline = escape(&entry.headline().chars().take(LONGEST_HEADLINE).collect::<String>());
        let open = if class == "plan" { " open" } else { "" };
        writeln!(
            self.output,
            "<div {attributes}>{link}<details{open}><summary><b>{}</b> <span>{headline}</span></summary>{body}</details></div>",
            escape(label)
        )
    }
}

fn preformatted(entry: &Entry, class: &str) -> String {
    Some(entry.text())
        .filter(|text| !text.trim().is_empty())
        .map_or(String::new(), |text| format!(r#"<pre class="{class}">{}</pre>"#, escape(&text)))
}

impl<W: Write> Document for Page<W> {
    fn begin(&mut self, session: &Session) -> io::Result<()> {
        self.main.clone_from(&session.id);
        let title = escape(session.title.as_deref().unwrap_or("Untitled session"));
        let facts: String = facts(session)
            .iter()
            .map(|(name, value)| format!("<dt>{name}</dt><dd>{}</dd>", escape(value)))
            .collect();
        writeln!(
            self.output,
            r#"<!doctype html>
<html><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}"><meta name="referrer" content="no-referrer">
<title>{title}</title><style>{STYLE}</style></head>
<body><header><h1>{title}</h1><dl>{facts}</dl></header><main>"#
        )
    }

    fn entry(&mut self, entry: &Entry, result: Option<&Entry>) -> io::Result<()> {
        match &entry.event.body {
            Body::Human { text, .. } | Body::Assistant { text } => {
                let is_human = matches!(entry.event.body, Body::Human { .. });
                let (attributes, link) =
                    self.place(entry, if is_human { "turn human" } else { "turn assistant" });
                // People paste logs and code, which Markdown would mangle.
                let text =
                    if is_human { format!(r#"<p class="typed">{}</p>"#, escape(text)) } else { prose(text) };
                let remarks = remarks(entry).join(" · ");
                writeln!(
                    self.output,
                    "<article {attributes}>{link}<header><b>{}</b> {remarks}</header>{text}</article>",
                    speaker(entry)
                )
            }
            Body::ToolCall(call) => {
                let (class, outcome) = match result.map(|result| &result.event.body) {
                    Some(Body::ToolResult(result)) if result.outcome == Outcome::Error => {
                        ("call failed", " failed")
                    }
                    Some(Body::ToolResult(result)) if result.outcome == Outcome::Refused => {
                        ("call failed", " refused")
                    }
                    _ => ("call", ""),
                };
                let (class, input) = match &call.action {
                    Action::Plan { text } | Action::Question { text } if !text.is_empty() => {
                        ("plan", prose(text))
                    }
                    _ => (class, preformatted(entry, "input")),
                };
                let output = result.map(|result| preformatted(result, "output")).unwrap_or_default();
                self.folded(entry, class, &format!("{}{outcome}", call.tool), &(input + &output))
            }
            Body::Injected { kind, .. } => self.folded(entry, "aside", kind, &preformatted(entry, "output")),
            Body::Thinking { .. } => self.folded(entry, "aside", "thinking", &preformatted(entry, "output")),
            _ => self.folded(entry, "call", "result", &preformatted(entry, "output")),
        }
    }

    fn begin_subagent(&mut self, source: &Source) -> io::Result<()> {
        let name = escape(source.part.as_ref().unwrap_or(&source.session));
        writeln!(
            self.output,
            r#"<details class="subagent"><summary><b>Subagent</b> <span>{name}</span></summary><section>"#
        )
    }

    fn end_subagent(&mut self) -> io::Result<()> {
        writeln!(self.output, "</section></details>")
    }

    fn end(&mut self) -> io::Result<()> {
        writeln!(self.output, "</main></body></html>")
    }
}
