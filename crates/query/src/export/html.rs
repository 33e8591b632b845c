//! One self-contained page.

use std::io::{self, Write};

use super::{Document, facts};
use crate::html::{self, STYLE, Setting, escape};
use crate::{Entry, Session, Source};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub(super) struct Page<W> {
    output: W,
    /// The file that needs no name in front of its line numbers.
    main: String,
}

impl<W: Write> Page<W> {
    pub(super) fn new(output: W) -> Page<W> {
        Page { output, main: String::new() }
    }
}

impl<W> Setting for Page<W> {
    fn place(&mut self, entry: &Entry) -> (Option<String>, String) {
        let (line, source) = (entry.event.line, entry.source.to_string());
        let id = if source == self.main { format!("L{line}") } else { format!("{source}-L{line}") };
        (Some(id.clone()), format!("#{id}"))
    }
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
<body class="export"><header><h1>{title}</h1><dl>{facts}</dl></header><main>"#
        )
    }

    fn entry(&mut self, entry: &Entry, result: Option<&Entry>) -> io::Result<()> {
        let html = html::entry(self, entry, result);
        writeln!(self.output, "{html}")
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
