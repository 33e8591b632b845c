//! Linked Markdown: a page for each project and each session. The same archive gives the same files.

use std::collections::{BTreeMap, HashMap};

use sha2::{Digest, Sha256};
use xscript_query::{Agent, Archive, Checkout, Error, Filter, Session};
use xscript_text::printable::block;
use xscript_text::units::day;

use super::gathered::{Gathered, has_substance};
use super::page::Style;
use crate::brief::Findings;
use crate::notes::{Kind, RULES};

const LONGEST_NAME: usize = 80;

pub(super) struct WikiPage {
    /// Within the export's folder, and never outside it.
    pub(super) path: String,
    pub(super) text: String,
}

/// Transcript text, in which nothing links, loads or runs.
fn plain(text: &str) -> String {
    xscript_render::disarmed(block(text).replace('\n', " ")).replace("[[", "&#91;&#91;")
}

fn link_text(text: &str) -> String {
    plain(text).replace('[', "&#91;").replace(']', "&#93;").replace('\\', "&#92;")
}

/// A name that every file system takes, and that no other text gives, even where case does not count.
fn file_name(text: &str) -> String {
    let is_safe = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || matches!(it, '-' | '_');
    let safe: String =
        text.to_lowercase().chars().take(LONGEST_NAME).map(|it| if is_safe(it) { it } else { '-' }).collect();
    if safe == text && !text.is_empty() {
        safe
    } else {
        format!("{safe}-{}", hex::encode(&Sha256::digest(text)[..3]))
    }
}

pub(super) fn path_of(agent: Agent, id: &str) -> String {
    format!("sessions/{agent}-{}.md", file_name(id))
}

fn session_path(session: &Session) -> String {
    path_of(session.agent, &session.id)
}

fn project_path(name: &str) -> String {
    format!("projects/{}.md", file_name(name))
}

fn session_page(archive: &Archive, session: &Session) -> Result<WikiPage, Error> {
    let conversation = archive.conversation(&archive.cite(session)?)?;
    let kept = conversation.kept_brief()?;
    let brief = Findings::of(&conversation)?.brief(&conversation, kept.as_ref(), usize::MAX / 2);
    let project = session.project_name();
    let mut text = format!("# {}\n\n", plain(&brief.title));
    text += &format!(
        "[{}](../{}), {}, {}. ",
        link_text(project),
        project_path(project),
        session.agent,
        day(session.started)
    );
    text += &format!("Lines are those of the session {}.\n", plain(&conversation.source().to_string()));
    text.extend(brief.provenance.iter().map(|provenance| format!("\n> {}\n", plain(provenance))));
    for notes in brief.notes.chunk_by(|one, next| one.kind == next.kind) {
        text += &format!("\n## {}\n\n", notes.first().map_or(Kind::Intent, |note| note.kind).heading());
        for note in notes {
            let places: Vec<String> =
                note.places().map(|place| place.to_string().replace(['[', ']'], "")).collect();
            text += &format!("- {} ({})\n", plain(&note.text), plain(&places.join(", ")));
            let quotes = note.quotes.iter().filter(|_| note.by != RULES);
            text.extend(quotes.map(|quote| format!("  > {}\n", plain(&quote.text))));
        }
    }
    for (label, facts) in brief.facts() {
        text += &format!("\n## {label}\n\n");
        text.extend(facts.iter().map(|fact| format!("- {} (L{})\n", plain(&fact.text), fact.place.line)));
    }
    Ok(WikiPage { path: session_path(session), text })
}

fn project_page(name: &str, gathered: &Gathered) -> WikiPage {
    let paths: HashMap<&str, String> =
        gathered.sessions.iter().map(|it| (&*it.session.id, session_path(&it.session))).collect();
    let cite = |citation: &str| {
        let (id, rest) = citation.split_at(citation.find([':', '/', '@']).unwrap_or(0));
        match paths.get(id) {
            Some(path) => format!("[{}](../{path})", link_text(&format!("{id:.8}{rest}"))),
            None => format!("({})", plain(citation)),
        }
    };
    let top = format!("# {}\n\n[All projects](../index.md)\n", plain(&gathered.heading()));
    let style = Style { cite: &cite, escape: plain, longest_note: usize::MAX };
    WikiPage {
        path: project_path(name),
        text: gathered.laid_out(top, &style, |_| true, usize::MAX / 2).markdown,
    }
}

/// Gives `write` each page about the sessions that pass `filter`.
pub(super) fn wiki<E: From<Error>>(
    archive: &Archive,
    filter: &Filter,
    here: Option<&Checkout>,
    write: &mut dyn FnMut(WikiPage) -> Result<(), E>,
) -> Result<(), E> {
    let mut projects: BTreeMap<String, Vec<Session>> = BTreeMap::new();
    for session in archive.sessions(filter)?.into_iter().filter(has_substance) {
        projects.entry(session.project_name().to_owned()).or_default().push(session);
    }
    let mut index = "# Projects\n\n".to_owned();
    for (name, sessions) in projects {
        sessions.iter().try_for_each(|session| write(session_page(archive, session)?))?;
        let own = filter.clone().ids(sessions.into_iter().map(|session| session.id));
        let gathered = Gathered::of(archive, &own, here, true)?;
        index += &format!("- [{}]({})\n", link_text(&gathered.heading()), project_path(&name));
        write(project_page(&name, &gathered))?;
    }
    write(WikiPage { path: "index.md".into(), text: index })
}
