//! Has a model brief many sessions. Each brief is kept as it comes, so a run that stops is taken up by the next.

use std::io::{self, IsTerminal};

use anyhow::Result;
use serde_json::Value;
use xscript_distill::DEFAULT_BRIEF_BYTES;
use xscript_distill::model::{Due, Failure, Model, Request, Survey, Tally, work_off};

use super::Brief;
use super::one::keep;
use crate::Outcome;
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::sessions::title;
use crate::output::units::{bytes, count, number};
use crate::output::{self, markdown, note, say, text};

/// More at once only meets the provider's limits sooner.
const CALLS_AT_ONCE: usize = 3;

fn is_confirmed() -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    note!("Go ahead? [y/N]");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

impl Brief {
    pub(super) fn write_and_keep(&self, context: &Context, model: &Model, due: &Due) -> Result<(), Failure> {
        let mut request = Request::new(model, DEFAULT_BRIEF_BYTES, self.timeout());
        let written = context.converse(&due.source.to_string(), None, |conversation| {
            match request.write(conversation)? {
                Ok(brief) => keep(context, conversation, &brief).map(Ok),
                Err(failure) => Ok(Err(failure)),
            }
        });
        written.unwrap_or_else(|error| Err(Failure::NoAnswer(format!("{error:#}"))))
    }

    pub(super) fn many_by_model(&self, context: &Context, model: &Model) -> Result<Outcome> {
        let survey = context.read(|reader| {
            let _spinner = Progress::spinner("Distilling");
            let sessions = reader.query.sessions(&self.filters.current(context, reader)?)?;
            let mut survey = Survey::of(&reader.query, sessions, self.refresh)?;
            survey.measure(&reader.query)?;
            Ok(survey)
        })?;
        let size: u64 = survey.due.iter().filter_map(|due| due.bytes).sum();
        let plan = format!(
            "{} to brief, which sends {} to {}. Up to date: {}. Too slight to need one: {}.",
            count(survey.due.len(), "session"),
            bytes(size),
            text::line(&model.name),
            number(survey.up_to_date),
            number(survey.trivial)
        );
        let mut tally = Tally::default();
        if !self.dry_run && !survey.due.is_empty() {
            note!("{plan}");
            if !self.yes && !is_confirmed()? {
                note!("Nothing was sent.");
                return Ok(Outcome::Failed);
            }
            let write = |due: &Due| self.write_and_keep(context, model, due);
            tally = work_off(&survey.due, CALLS_AT_ONCE, write, |tally, due, failure| {
                let how = failure
                    .map_or(title(&due.session), |it| format!("failed: {}", text::line(&it.to_string())));
                let id = text::line(&due.session.id);
                note!("[{}/{}] {id:.13}  {how}", tally.briefed + tally.failed, survey.due.len());
            });
        }
        let left = survey.due.len() - tally.briefed;
        let has_page = self.filters.are_given() && !self.dry_run && tally.stopped.is_none();
        let page = has_page.then(|| self.overview(context, Some(model))).transpose()?;
        let summary = match self.dry_run || survey.due.is_empty() {
            true => plan,
            false => format!("Briefed {}.", count(tally.briefed, "session")),
        };
        if self.json {
            let mut json = serde_json::json!({
                "due": survey.due.len(), "bytes": size, "up_to_date": survey.up_to_date, "trivial": survey.trivial,
                "briefed": tally.briefed, "failed": tally.failed,
            });
            if let Some((Value::Object(page), json)) =
                page.as_ref().map(|(it, _)| serde_json::json!(it)).zip(json.as_object_mut())
            {
                json.extend(page);
            }
            output::json(&json)?;
        } else if let Some((overview, _)) = &page {
            note!("{summary}");
            markdown::print(&overview.markdown, !self.no_pager)?;
        } else {
            say!("{summary}")?;
        }
        if let Some(reason) = &tally.stopped {
            note!("Stopped: {}.", text::line(reason));
        }
        if left > 0 && !self.dry_run {
            note!("{} left; the same command takes that up again.", count(left, "session"));
        }
        Ok(Outcome::attention_if(left > 0 && !self.dry_run)
            .max(page.map_or(Outcome::Done, |(_, outcome)| outcome)))
    }
}
