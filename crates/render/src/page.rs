//! One self-contained page.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use maud::{PreEscaped, html};

use crate::document::{Document, Heading, Item};
use crate::html::{self, STYLE, Setting, readable};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// Writes a page as its items come. A template cannot leave an element open, so the tags around those are literal.
pub struct Page<W> {
    output: W,
    /// The file that needs no name in front of its line numbers.
    main: String,
    /// The lines of each file that have their id. One line can hold several items.
    named: HashMap<String, HashSet<u64>>,
}

impl<W: Write> Page<W> {
    pub fn new(output: W) -> Page<W> {
        Page { output, main: String::new(), named: HashMap::new() }
    }
}

impl<W> Setting for Page<W> {
    fn place(&mut self, item: &Item<'_>) -> (Option<String>, String) {
        let line = item.event.line;
        let id =
            if item.source == self.main { format!("L{line}") } else { format!("{}-L{line}", item.source) };
        let is_new = self.named.entry(item.source.clone()).or_default().insert(line);
        (is_new.then(|| id.clone()), format!("#{id}"))
    }
}

impl<W: Write> Document for Page<W> {
    fn begin(&mut self, heading: &Heading) -> io::Result<()> {
        self.main.clone_from(&heading.id);
        let start = html! {
            (PreEscaped("<!doctype html>\n<html lang=\"en\">"))
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="referrer" content="no-referrer";
                title { (readable(&heading.title)) }
                style { (PreEscaped(STYLE)) }
            }
            (PreEscaped("<body class=\"export\">"))
            header {
                h1 { (readable(&heading.title)) }
                dl { @for (name, value) in &heading.facts { dt { (name) } dd { (readable(value)) } } }
                @for list in &heading.notes {
                    h2 { (readable(&list.heading)) }
                    ul { @for line in &list.lines { li { (readable(line)) } } }
                }
            }
            (PreEscaped("<main>"))
        };
        writeln!(self.output, "{}", start.into_string())
    }

    fn item(&mut self, item: &Item<'_>, result: Option<&Item<'_>>) -> io::Result<()> {
        let element = html::item(self, item, result);
        writeln!(self.output, "{}", element.into_string())
    }

    fn begin_subagent(&mut self, task: &str) -> io::Result<()> {
        let start = html! {
            (PreEscaped("<details class=\"subagent\">"))
            summary { b { "Subagent" } " " span { (readable(task)) } }
            (PreEscaped("<section>"))
        };
        writeln!(self.output, "{}", start.into_string())
    }

    fn end_subagent(&mut self) -> io::Result<()> {
        writeln!(self.output, "</section></details>")
    }

    fn end(&mut self) -> io::Result<()> {
        writeln!(self.output, "</main></body></html>")
    }
}
