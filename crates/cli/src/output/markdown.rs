//! Prints a page of Markdown, which on a terminal is wrapped and paged.

use console::style;

use super::{pager, table, text};

/// Longer lines are hard to read.
const WIDEST: usize = 110;

fn laid_out(line: &str, width: usize) -> String {
    let indent = if line.starts_with("- ") || line.starts_with("> ") { "  " } else { "" };
    let options = textwrap::Options::new(width).subsequent_indent(indent);
    let wrapped = textwrap::fill(line, options.word_splitter(textwrap::WordSplitter::NoHyphenation));
    if line.starts_with('#') { style(wrapped).bold().to_string() } else { wrapped }
}

pub fn print(markdown: &str, wants_pager: bool) -> anyhow::Result<()> {
    let safe = text::block(markdown);
    pager::page(wants_pager, |output| {
        let written = safe.trim_end().lines().try_for_each(|line| match table::screen_width() {
            Some(width) => writeln!(output, "{}", laid_out(line, width.clamp(20, WIDEST))),
            None => writeln!(output, "{line}"),
        });
        Ok(super::unless_closed(written)?)
    })
}
