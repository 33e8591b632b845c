//! Has a model take notes on many sessions, and review their projects. A run that stops is taken up by the next.

use std::io::{self, IsTerminal};

use anyhow::Result;
use serde::Serialize;
use xscript_distill::overview::Overview;
use xscript_notetaker::{Caller, Model, Plan, Tally};

use super::Brief;
use crate::Outcome;
use crate::context::Context;
use crate::filters::checkout_here;
use crate::output::progress::Progress;
use crate::output::sessions::title;
use crate::output::units::{bytes, count, number};
use crate::output::{note, say, text};

#[derive(Serialize)]
struct Report {
    model: String,
    due: usize,
    bytes: u64,
    estimated_tokens: u64,
    up_to_date: usize,
    trivial: usize,
    briefed: usize,
    failed: usize,
    reviewed: usize,
    tokens: Option<u64>,
    dollars: Option<f64>,
    #[serde(flatten)]
    page: Option<Overview>,
}

fn is_confirmed() -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    note!("Go ahead? [y/N]");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn told(plan: &Plan, model: &Model) -> String {
    let mut text = format!(
        "{} to brief and {} to review, which sends about {} tokens ({} of sessions) to {}. Up to date: {}. Too slight to need one: {}.",
        count(plan.survey.due.len(), "session"),
        count(plan.reviews, "project"),
        number(plan.tokens),
        bytes(plan.bytes()),
        text::line(&model.title()),
        number(plan.survey.up_to_date),
        number(plan.survey.trivial)
    );
    if model.is_a_client() && !plan.is_empty() {
        text += " With a subscription, this uses its limits.";
    }
    text
}

/// Returns how the sessions went, and the reviews.
fn carry_out(plan: &Plan, context: &Context, caller: &Caller<'_>) -> Result<[Tally; 2]> {
    let notes = plan.take_notes(context, caller, |tally, due, failure| {
        let how =
            failure.map_or(title(&due.session), |it| format!("failed: {}", text::line(&it.to_string())));
        let id = text::line(&due.session.id);
        note!("[{}/{}] {id:.13}  {how}", tally.done + tally.failed, plan.survey.due.len());
    });
    if notes.stopped.is_some() {
        return Ok([notes, Tally::default()]);
    }
    let reviews = plan.review(context, caller, |project, failure| match failure {
        Some(failure) => {
            note!("{} is not reviewed: {}.", text::line(project), text::line(&failure.to_string()))
        }
        None => note!("Reviewed {}.", text::line(project)),
    })?;
    Ok([notes, reviews])
}

impl Brief {
    pub(super) fn many_by_model(&self, context: &Context, model: &Model) -> Result<Outcome> {
        let here = checkout_here();
        let plan = context.read(|reader| {
            let _spinner = Progress::spinner("Distilling");
            let filter = self.filters.current(context, reader)?;
            reader.query.use_checkout(checkout_here());
            Ok(Plan::of(&reader.query, &filter, here.as_ref(), model, self.refresh)?)
        })?;
        let caller = Caller::new(model, self.timeout());
        let mut summary = told(&plan, model);
        let [mut notes, mut reviews] = [Tally::default(), Tally::default()];
        if !self.dry_run && !plan.is_empty() {
            note!("{summary}");
            if !self.yes && !is_confirmed()? {
                note!("Nothing was sent.");
                return Ok(Outcome::Failed);
            }
            [notes, reviews] = carry_out(&plan, context, &caller)?;
            let (briefed, reviewed) = (count(notes.done, "session"), count(reviews.done, "project"));
            summary = format!("Briefed {briefed}. Reviewed {reviewed}. That took {}.", caller.spending());
        }
        let has_page = self.filters.are_given() && !self.dry_run && notes.stopped.is_none();
        let report = Report {
            model: model.title(),
            due: plan.survey.due.len(),
            bytes: plan.bytes(),
            estimated_tokens: plan.tokens,
            up_to_date: plan.survey.up_to_date,
            trivial: plan.survey.trivial,
            briefed: notes.done,
            failed: notes.failed,
            reviewed: reviews.done,
            tokens: caller.spending().tokens,
            dollars: caller.spending().dollars,
            page: if has_page { Some(self.overview(context)?) } else { None },
        };
        if self.json {
            self.show(context, "", &report)?;
        } else if let Some(page) = &report.page {
            note!("{summary}");
            self.show(context, &page.markdown, &report)?;
        } else {
            say!("{summary}")?;
        }
        if let Some(reason) = notes.stopped.or(reviews.stopped) {
            note!("Stopped: {}.", text::line(&reason));
        }
        let left = if self.dry_run { 0 } else { report.due - notes.done };
        if left > 0 {
            note!("{} left; the same command takes that up again.", count(left, "session"));
        }
        Ok(Outcome::attention_if(left + reviews.failed > 0))
    }
}
