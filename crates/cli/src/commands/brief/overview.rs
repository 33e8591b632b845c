//! One page on all the sessions that match.

use anyhow::Result;
use xscript_distill::overview::{DEFAULT_OVERVIEW_BYTES, Overview, Survey};

use super::Brief;
use crate::Outcome;
use crate::context::Context;
use crate::filters::{checkout_here, note_nearest};
use crate::output::progress::Progress;

impl Brief {
    pub(super) fn overview(&self, context: &Context) -> Result<Overview> {
        let max_bytes = self.max_bytes.unwrap_or(DEFAULT_OVERVIEW_BYTES);
        let here = checkout_here();
        context.read(|reader| {
            reader.note_unread()?;
            let spinner = Progress::spinner("Reading the notes");
            let filter = self.filters.current(context, reader)?;
            reader.query.use_checkout(checkout_here());
            let mut survey = Survey::of(&reader.query, &filter, here.as_ref())?;
            if self.no_model {
                survey.notes = survey.notes.without_models();
            }
            drop(spinner);
            if survey.sessions.is_empty() {
                note_nearest(&reader.query, &filter)?;
            }
            Ok(survey.overview(&reader.query, &self.filters.as_typed(), max_bytes)?)
        })
    }

    pub(super) fn print_overview(&self, context: &Context) -> Result<Outcome> {
        let overview = self.overview(context)?;
        self.show(context, &overview.markdown, &overview)?;
        Ok(Outcome::Done)
    }
}
