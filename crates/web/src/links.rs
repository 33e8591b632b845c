//! The addresses of the pages.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use xscript_query::{Project, Reference, Source};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'@');

pub(crate) fn encoded(text: &str) -> impl Display {
    utf8_percent_encode(text, ESCAPED)
}

/// `kind` is `session`, `exchange`, `image` or `export`.
pub(crate) fn to(kind: &str, source: &Source) -> String {
    let parts: Vec<_> = source.to_string().split('/').map(|part| encoded(part).to_string()).collect();
    format!("/{kind}/{}", parts.join("/"))
}

pub(crate) fn session(source: &Source) -> String {
    to("session", source)
}

pub(crate) fn line(source: &Source, line: u64) -> String {
    format!("{}?line={line}#L{line}", session(source))
}

pub(crate) fn image(source: &Source, line: u64, index: usize) -> String {
    format!("{}?line={line}&index={index}", to("image", source))
}

pub(crate) fn project(project: &Project) -> String {
    format!("/project/{}", encoded(project.name()))
}

/// The line that `L12` or `SOURCE:12` cites.
pub(crate) fn cited(own: &Source, label: &str) -> Option<String> {
    let (source, number) = Reference::split_label(label)?;
    Some(line(&source.map_or(own.clone(), Source::parse), number))
}
