//! The `read` tool.

use xscript_query::{Archive, Body, Entry, Error, Outcome, Reference, Source, Window};

use crate::arguments::Read;
use crate::page::Page;
use crate::reply::Reply;

const UNMARKED: &str = "In a transcript this long, only `distill` marks abandoned branches.";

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
            let started = result
                .subagent
                .as_deref()
                .filter(|id| !id.is_empty())
                .and_then(|id| subagents.iter().find(|it| it.name().ends_with(id)));
            heading.extend(started.map(|subagent| format!(" (subagent {subagent})")));
        }
        _ => {}
    }
    if entry.abandoned {
        heading += " (on an abandoned branch)";
    }
    heading
}

/// Each line is a mark of the page, so that the next page is parsed from there and not from the start.
pub(crate) fn read(archive: &Archive, read: &Read) -> Result<Reply, Error> {
    let Reference { source, line: cited } = archive.resolve(&read.open.session)?;
    let window = match (read.from, read.to) {
        (None, None) => cited.map(Window::around),
        (from, to) => match Window::between(from.or(cited), to) {
            None => return Ok(Reply::failure("to is before from; lines are counted from 1")),
            window => window,
        },
    };
    let conversation = archive.conversation(&source)?;
    let own = conversation.source();
    let subagents = conversation.subagents()?;
    // A window is in the conversation's own file, which comes after those that it continues.
    let mut files: Vec<&Source> = conversation.earlier_sources().chain([own]).collect();
    let files_left_out = if window.is_some() { files.len() - 1 } else { 0 };
    files.drain(..files_left_out);

    let (mut page, mark) = Page::at_mark(read.open.offset);
    // A mark tells both the line and its file.
    let file_count = files.len() as u64;
    let first_file = (mark % file_count) as usize;
    let marked_line = mark / file_count;
    let first_line = marked_line.max(window.map_or(0, |window| window.first));
    let mut note = format!("The transcript has no event from line {} on.", first_line.max(1));
    for entry in conversation.page_from(files_left_out + first_file, first_line) {
        let entry = entry?;
        let Some(role) = entry.event.body.role() else { continue };
        let line = entry.event.line;
        let file = files.iter().position(|file| **file == *entry.source).unwrap_or_default();
        if window.is_some_and(|window| line > window.last) {
            note = format!("The range ends here; the next event is on line {line}.");
            break;
        }
        if *entry.source == *own {
            note = format!("The transcript's last event is on line {line}.");
        }
        if (file, line) >= (first_file, first_line) {
            page.mark(line.saturating_mul(file_count).saturating_add(file as u64));
            page.push(&format!("{}\n{}\n\n", heading(&entry, role, own, &subagents), entry.text()));
        }
        if page.is_full() {
            break;
        }
    }
    let reply = Reply::of_page(&page, &note);
    Ok(if conversation.pages_show_abandoned() { reply } else { reply.after(UNMARKED) })
}
