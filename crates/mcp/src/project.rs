//! The tools that answer about a project: its brief, and `why`.

use std::num::NonZero;

use xscript_distill::overview::{DEFAULT_OVERVIEW_BYTES, Survey};
use xscript_distill::why::Why;
use xscript_query::authors::Asked;
use xscript_query::{Archive, Error, Filter, Nearest};

use crate::arguments::{Briefed, Code};
use crate::page::Page;
use crate::reply::Reply;

const SESSIONS: usize = 5;

/// For when nothing matches. If that is because of the project, it names the nearest one.
pub(crate) fn name_nearest(archive: &Archive, filter: &Filter, page: &mut Page) -> Result<(), Error> {
    if let Some(Nearest { name, ask_for, doubt }) = archive.nearest_project(filter)? {
        page.push(&format!(
            "No session is of that project. The nearest is {name:?}, whose `project` is {ask_for:?}.\n"
        ));
        if let Some(doubt) = doubt {
            page.push(&format!("{doubt:?}\n"));
        }
    }
    Ok(())
}

pub(crate) fn brief(archive: &Archive, briefed: &Briefed) -> Result<Reply, Error> {
    let filter = briefed.filter()?;
    let survey = Survey::for_page(archive, &filter, None, DEFAULT_OVERVIEW_BYTES)?;
    let mut page = Page::at(briefed.offset);
    if survey.sessions.is_empty() {
        name_nearest(archive, &filter, &mut page)?;
    }
    page.push(&survey.fitted(archive, &survey.flags_for_project(), DEFAULT_OVERVIEW_BYTES)?.markdown);
    Ok(Reply::of_page(
        &page,
        "This is a selection. Give a citation to `read`; `search` with a kind finds more notes.",
    ))
}

pub(crate) fn why(archive: &Archive, code: &Code) -> Result<Reply, Error> {
    let here = std::env::current_dir().map_err(|cause| Error::Unreadable(cause.into()))?;
    let asked = Asked::parse_confined(&code.code, &here)?;
    let mut page = Page::at(code.offset);
    page.push(&Why::of(archive, &asked, code.limit.map_or(SESSIONS, NonZero::get))?.markdown);
    Ok(Reply::of_page(&page, "Give a citation to `read` for the exchange around it."))
}
