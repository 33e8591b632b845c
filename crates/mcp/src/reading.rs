//! The `read` tool.

use xscript_query::{Agent, Archive, Body, Entry, Error, Outcome, Source};

use crate::arguments::Arguments;
use crate::page::Page;

/// A citation gives its line with this many on each side.
const AROUND: u64 = 5;

/// The transcript and the line that a citation names. It is never taken as a path.
pub(crate) fn cited(wanted: &str) -> (Source, Option<u64>) {
    let wanted = wanted.trim().trim_start_matches('[').trim_end_matches(']');
    let split = wanted.rsplit_once(':').filter(|(rest, _)| rest.parse::<Agent>().is_err());
    let numbered =
        split.and_then(|(rest, line)| Some((rest, Some(line.trim_start_matches('L').parse().ok()?))));
    let (source, line) = numbered.unwrap_or((wanted, None));
    (Source::parse(source), line)
}

fn heading(entry: &Entry, role: &str, own: &Source, subagents: &[Source]) -> String {
    let mut heading = match *entry.source == *own {
        true => format!("[L{}] {role}", entry.event.line),
        false => format!("[{}] {role}", entry.citation()),
    };
    match &entry.event.body {
        Body::ToolCall(call) => heading += &format!(" {}", call.tool),
        Body::Injected { kind, .. } => heading += &format!(" {kind}"),
        Body::ToolResult(result) => {
            heading += match result.outcome {
                Outcome::Error => " (failed)",
                Outcome::Refused => " (refused)",
                Outcome::Ok | Outcome::Unknown => "",
            };
            let started = result.subagent.as_deref().filter(|id| !id.is_empty()).and_then(|id| {
                subagents.iter().find(|it| it.part.as_ref().unwrap_or(&it.session).ends_with(id))
            });
            heading.extend(started.map(|subagent| format!(" (subagent {subagent})")));
        }
        _ => {}
    }
    if entry.abandoned {
        heading += " (on an abandoned branch)";
    }
    heading
}

/// Fills a page and returns the note that ends it.
pub(crate) fn read(archive: &Archive, arguments: &Arguments, page: &mut Page) -> Result<String, Error> {
    let (source, line) = cited(&arguments.session);
    let lines = match (arguments.from, arguments.to) {
        (None, None) => line.map(|line| line.saturating_sub(AROUND)..=line.saturating_add(AROUND)),
        (from, to) => Some(from.or(line).unwrap_or(1)..=to.unwrap_or(u64::MAX)),
    };
    let conversation = archive.conversation(&source)?;
    let (own, subagents) = (conversation.source(), conversation.subagents()?);
    let mut last = 0;
    for entry in conversation.entries() {
        let entry = entry?;
        let Some(role) = entry.event.body.role() else { continue };
        let (is_own, line) = (*entry.source == *own, entry.event.line);
        if is_own {
            last = line;
        }
        match &lines {
            Some(lines) if is_own && line > *lines.end() => {
                return Ok(format!("The range ends here; the next event is on line {line}."));
            }
            Some(lines) if !is_own || !lines.contains(&line) => {}
            _ => page.push(&format!("{}\n{}\n\n", heading(&entry, role, own, &subagents), entry.text())),
        }
        if page.is_full() {
            break;
        }
    }
    Ok(format!("The transcript's last event is on line {last}."))
}
