//! A distillate as Markdown. Transcript text is always indented, so it cannot pass for a marker.

use xscript_query::{Conversation, Via};
use xscript_text::units::day;

use crate::actions::abridged;
use crate::item::{Content, Deed, Grind, Item, Verb};

fn indented(text: &str) -> String {
    text.trim_matches('\n')
        .split(['\n', '\r'])
        .map(|line| if line.trim().is_empty() { "\n".to_owned() } else { format!("  {line}\n") })
        .collect()
}

fn person(via: Via, pivot: bool) -> String {
    let how = match via {
        Via::Queued => ", mid-turn",
        Via::Answer => ", answering",
        Via::Refusal => ", refusing",
        Via::Shell => ", in the shell",
        Via::Goal => ", setting a goal",
        Via::Voice => ", speaking",
        _ => "",
    };
    format!("**Human{how}{}**", if pivot { ", PIVOT" } else { "" })
}

impl Deed {
    /// What was done, as Markdown.
    pub fn markdown(&self) -> String {
        let Deed { verb, target, times, failed, results, .. } = self;
        let what = match verb {
            Verb::Ran => format!("ran `{target}`"),
            Verb::Read => format!("read {target}"),
            Verb::Edited => format!("edited {target}"),
            Verb::Wrote => format!("wrote {target}"),
            Verb::Searched => format!("searched `{target}`"),
            Verb::SearchedWeb => format!("searched the web for \"{target}\""),
            Verb::Fetched => format!("fetched {target}"),
            Verb::Delegated => format!("delegated \"{target}\""),
            Verb::Used => format!("used {target}"),
        };
        let count = match (times, failed) {
            (1, 0) => String::new(),
            (1, _) => " (failed)".to_owned(),
            (_, 0) => format!(" x{times}"),
            _ => format!(" x{times} ({failed} failed)"),
        };
        format!("{what}{count}{}{}", if results.is_empty() { "" } else { " -> " }, results.join(", "))
    }
}

/// How long a grind was, where, and how it ended.
pub fn grind_summary(Grind { last_line, rounds, files, ended, .. }: &Grind) -> String {
    format!(
        "to line {last_line}: {rounds} rounds of error and edit in {}. How it ended: {ended}.",
        abridged(&files.join(", "), 300)
    )
}

pub(crate) fn item(Item { place, abandoned, content }: &Item) -> String {
    let (label, text) = match content {
        Content::Human { text, via, pivot, .. } => (person(*via, *pivot), indented(text)),
        Content::Assistant { text } => ("Assistant".to_owned(), indented(text)),
        Content::Relayed { relay, text } => {
            (format!("**{}**, not typed here", relay.label()), indented(text))
        }
        Content::Plan { text, .. } => ("Plan".to_owned(), indented(text)),
        Content::Question { text, .. } => ("Question".to_owned(), indented(text)),
        Content::Actions { actions, .. } => {
            (actions.iter().map(Deed::markdown).collect::<Vec<_>>().join("; "), String::new())
        }
        Content::Refused { tool, text, automatic } => {
            let how = if *automatic { "Denied automatically" } else { "**Refused**" };
            (format!("{how}, and not run: {} `{text}`", abridged(tool, 80)), String::new())
        }
        Content::Injected { kinds } => {
            (format!("(injected: {})", abridged(&kinds.join(", "), 80)), String::new())
        }
        Content::Subagent { transcript } => (format!("(subagent: {transcript})"), String::new()),
        Content::Grind(grind) => (
            format!("**Grind** {}", grind_summary(grind)),
            indented(&grind.turns.iter().map(item).collect::<String>()),
        ),
    };
    let gap = if matches!(content, Content::Human { .. }) { "\n" } else { "" };
    format!(
        "{gap}- {place} {}{label}\n{}",
        if *abandoned { "(abandoned branch) " } else { "" },
        if text.trim().is_empty() { "" } else { &text }
    )
}

/// Its source, for a command that is to be copied.
pub(crate) fn typed_source(conversation: &Conversation<'_>) -> String {
    let source = conversation.source().to_string();
    let is_plain = source.chars().all(|it| it.is_ascii_alphanumeric() || "-_./@".contains(it));
    if is_plain && !source.starts_with('-') { source } else { "SESSION".into() }
}

/// The title, what the session is, and how to follow a citation.
pub(crate) fn heading(
    conversation: &Conversation<'_>,
    title: &str,
    cut: fn(&str, usize) -> String,
) -> String {
    let session = conversation.session();
    let first = day(session.started);
    let last = day(session.updated);
    let days = if first == last { first } else { format!("{first} to {last}") };
    let facts = [Some(session.agent.to_string()), session.cwd.clone(), session.branch.clone(), Some(days)];
    let facts: Vec<String> = facts.into_iter().flatten().map(|fact| cut(&fact, 120)).collect();
    let source = typed_source(conversation);
    let title = cut(title, 100);
    format!(
        "# {title}\n{}. [L…] is a line of the original: `xscriptd show {source} --lines A-B`\n",
        facts.join(", ")
    )
}
