//! One page on all the sessions that match.

use anyhow::Result;
use xscript_distill::model::Model;
use xscript_distill::overview::{DEFAULT_OVERVIEW_BYTES, Gathered, Overview};

use super::Brief;
use crate::Outcome;
use crate::context::Context;
use crate::filters::{checkout_here, note_nearest};
use crate::output::progress::Progress;
use crate::output::{self, markdown, note, text};

impl Brief {
    /// With a model, its notes are merged.
    pub(super) fn overview(&self, context: &Context, model: Option<&Model>) -> Result<(Overview, Outcome)> {
        let max_bytes = self.max_bytes.unwrap_or(DEFAULT_OVERVIEW_BYTES);
        context.read(|reader| {
            reader.note_unread()?;
            let spinner = Progress::spinner("Reading the notes");
            let filter = self.filters.current(context, reader)?;
            reader.query.use_checkout(checkout_here());
            let mut gathered =
                Gathered::of(&reader.query, &filter, checkout_here().as_ref(), !self.no_model)?;
            let merged = model
                .map(|model| gathered.merge(&reader.query, model, max_bytes, self.timeout(), self.refresh));
            drop(spinner);
            let failure = merged.transpose()?.and_then(Result::err);
            if let Some(failure) = &failure {
                note!("The notes are not merged: {}.", text::line(&failure.to_string()));
            }
            if gathered.sessions.is_empty() {
                note_nearest(&reader.query, &filter)?;
            }
            Ok((gathered.page(&reader.query, max_bytes)?, Outcome::attention_if(failure.is_some())))
        })
    }

    pub(super) fn print_overview(&self, context: &Context) -> Result<Outcome> {
        let (overview, outcome) = self.overview(context, None)?;
        match self.json {
            true => output::json(&overview)?,
            false => markdown::print(&overview.markdown, !self.no_pager)?,
        }
        Ok(outcome)
    }
}
