//! What a session's page says.

use xscript_ledger::Kind;
use xscript_query::Conversation;
use xscript_query::notes::{ModelReading, Note, Notes, RECORDED};
use xscript_text::units::{agreeing, count, moment};

use crate::facts::Facts;
use crate::markdown;
use crate::page::{Line, Page, Section, Tier, usual_model};

pub(crate) fn title_of(conversation: &Conversation<'_>, notes: &Notes) -> String {
    let by_model = notes.readings.first().and_then(|read| read.reading.title.clone());
    let title = match conversation.session().name {
        Some(_) => conversation.own_title(),
        None => by_model.or_else(|| conversation.own_title()),
    };
    title.unwrap_or("Untitled session".into())
}

fn line(note: &Note) -> Line {
    let mut note = note.clone();
    if !note.other_options.is_empty() {
        note.text += &format!(", and not “{}”", note.other_options.join("”, “"));
    }
    Line::of(&note)
}

fn files(conversation: &Conversation<'_>, facts: &Facts) -> Section {
    let own = conversation.source();
    let lines = facts.files.iter().map(|file| Line::plain(file.text.clone(), vec![file.place.within(own)]));
    let is_more = facts.files_changed > facts.files.len();
    let total =
        is_more.then(|| Line::plain(format!("{} in all", count(facts.files_changed, "file")), Vec::new()));
    Section::new("Files changed by edit tools", Tier::First, lines.chain(total))
}

fn provenance(read: &ModelReading) -> String {
    let mut text = format!("Notes by the model {}, {}.", read.model, moment(read.at));
    let failed = read.reading.failed.len();
    if failed > 0 {
        let its = agreeing(failed, "its", "their");
        text += &format!(
            " {} failed {its} check and {} left out.",
            count(failed, "claim"),
            agreeing(failed, "is", "are")
        );
    }
    if read.is_stale {
        text += " Stale: the session has changed since, and the rest is told as recorded.";
    }
    text
}

/// `notes` are those of this conversation.
pub fn session_page(conversation: &Conversation<'_>, notes: &Notes, facts: &Facts) -> Page {
    let shown = || notes.notes.iter().filter(|note| !note.is_covered);
    let mut sections = Vec::new();
    for kind in Kind::ALL {
        let heading = if kind == Kind::Open { "Left open" } else { kind.heading() };
        let own = shown().filter(|note| note.holds() && note.form.is_none() && note.kind == kind);
        sections.push(Section::new(heading, Tier::First, own.map(line)));
    }
    for (heading, forms) in RECORDED {
        let mut own: Vec<&Note> =
            shown().filter(|it| it.holds() && it.form.is_some_and(|it| forms.contains(&it))).collect();
        // The clock can be set back within a session.
        if own.iter().all(|note| note.citation.source == *conversation.source()) {
            own.sort_by_key(|note| note.last_line());
        }
        // What does not fit is left out of the middle.
        let last = own.len().saturating_sub(1);
        let lines = own
            .into_iter()
            .enumerate()
            .map(|(place, note)| Line { rank: place.min(last - place), ..line(note) });
        sections.push(Section { heading: heading.into(), tier: Tier::First, lines: lines.collect() });
    }
    sections.push(files(conversation, facts));
    sections.push(Section::new("Closed since", Tier::Second, shown().filter(|note| !note.holds()).map(line)));

    let read = notes.readings.first();
    let command =
        format!("`xscriptd brief {} --model {}`", markdown::typed_source(conversation), usual_model());
    let closing = match read {
        None => {
            vec![format!("A model would add what was decided, turned down and left open, and why: {command}")]
        }
        Some(read) if read.is_stale => vec![format!("A model would add notes on the rest: {command}")],
        Some(_) => Vec::new(),
    };
    Page {
        older_sessions: 0,
        remarks: read.map(provenance).into_iter().collect(),
        sections,
        closing,
        has_ids: conversation.is_main(),
    }
}
