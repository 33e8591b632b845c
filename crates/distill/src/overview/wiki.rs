//! Linked Markdown: a page for each project and each session. The same archive gives the same files.

use std::collections::{BTreeMap, HashMap};

use sha2::{Digest, Sha256};
use xscript_query::{Agent, Archive, Checkout, Citation, Error, Filter, Session};
use xscript_text::printable::block;
use xscript_text::units::day;

use super::survey::{Survey, has_substance, named};
use crate::brief::{session_page, title_of};
use crate::facts::Facts;
use crate::item::Place;
use crate::page::{Page, Style};

const LONGEST_NAME: usize = 80;

/// Transcript text, in which nothing links, loads or runs.
fn plain(text: &str) -> String {
    xscript_render::disarmed(&block(text).replace('\n', " ")).replace("[[", "&#91;&#91;")
}

fn link_text(text: &str) -> String {
    plain(&text.replace('\\', "&#92;")).replace('[', "&#91;").replace(']', "&#93;")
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

fn project_path(name: &str) -> String {
    format!("projects/{}.md", file_name(name))
}

/// Takes out what is not to be shared, if anything.
pub type Scrub<'a> = &'a dyn Fn(&str) -> String;

/// A page that stays in somebody's notes has no use for what to type next.
fn whole(page: Page, head: &str, cite: &dyn Fn(&Citation) -> String, scrub: Scrub<'_>) -> String {
    let style = Style { cite, escape: &|text| plain(&scrub(text)) };
    Page { closing: Vec::new(), ..page }.fit(head, &style, usize::MAX).markdown
}

fn page_of_session(
    archive: &Archive,
    session: &Session,
    survey: &Survey<'_>,
    scrub: Scrub<'_>,
) -> Result<String, Error> {
    let conversation = archive.conversation(&archive.cite(session)?)?;
    let own = conversation.source();
    let notes = survey.notes.of(session, None);
    let project = &scrub(named(session.project_name()));
    let head = format!(
        "# {}\n\n[{}](../{}), {}, {}. Lines are those of the session {}.\n",
        plain(&scrub(&title_of(&conversation, &notes))),
        link_text(project),
        project_path(project),
        session.agent,
        day(session.started),
        plain(&own.to_string())
    );
    let cite = |citation: &Citation| {
        plain(&Place::of(citation, own).to_string().replace('[', "(").replace(']', ")"))
    };
    let page = session_page(&conversation, &notes, &Facts::of(&conversation)?);
    Ok(whole(page, &head, &cite, scrub))
}

fn page_of_project(survey: &Survey<'_>, scrub: Scrub<'_>) -> String {
    let paths: HashMap<&str, String> =
        survey.sessions.iter().map(|it| (it.id.as_str(), path_of(it.agent, &it.id))).collect();
    let cite = |citation: &Citation| {
        let mut short = citation.clone();
        short.source.session = format!("{:.8}", citation.source.session);
        match paths.get(citation.source.session.as_str()) {
            Some(path) => format!("[{}](../{path})", link_text(&short.to_string())),
            None => format!("({})", plain(&citation.to_string())),
        }
    };
    let head = format!("# {}\n\n[All projects](../index.md)\n", plain(&scrub(&survey.heading())));
    whole(survey.page(""), &head, &cite, scrub)
}

/// Gives `write` the path, within the export's folder, and the text of each page about the sessions that pass `filter`.
pub(super) fn wiki<E: From<Error>>(
    archive: &Archive,
    filter: &Filter,
    here: Option<&Checkout>,
    scrub: Scrub<'_>,
    write: &mut dyn FnMut(&str, &str) -> Result<(), E>,
) -> Result<(), E> {
    let mut projects: BTreeMap<String, Vec<Session>> = BTreeMap::new();
    for session in archive.sessions(filter)?.into_iter().filter(has_substance) {
        projects.entry(scrub(named(session.project_name()))).or_default().push(session);
    }
    let mut index = "# Projects\n\n".to_owned();
    for (name, sessions) in projects {
        let survey = Survey::of_these(archive, sessions, filter, here, |_| true)?;
        for session in &survey.sessions {
            write(&path_of(session.agent, &session.id), &page_of_session(archive, session, &survey, scrub)?)?;
        }
        index += &format!("- [{}]({})\n", link_text(&scrub(&survey.heading())), project_path(&name));
        write(&project_path(&name), &page_of_project(&survey, scrub))?;
    }
    write("index.md", &index)
}
