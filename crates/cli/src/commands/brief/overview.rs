//! One page on all the sessions that match.

use anyhow::Result;
use xscript_distill::Fitted;
use xscript_distill::overview::{DEFAULT_OVERVIEW_BYTES, Overview, Survey};
use xscript_query::{Archive, Error};

use super::Brief;
use crate::Outcome;
use crate::context::Context;
use crate::filters::{checkout_here, note_nearest};
use crate::output::progress::Progress;

impl Brief {
    fn with_page<T>(
        &self,
        context: &Context,
        take: impl Fn(&Archive, &Survey<'_>, Fitted) -> Result<T, Error>,
    ) -> Result<T> {
        let max_bytes = self.max_bytes.unwrap_or(DEFAULT_OVERVIEW_BYTES);
        let here = checkout_here();
        context.read(|reader| {
            reader.note_unread()?;
            let spinner = Progress::spinner("Reading the notes");
            let filter = self.filters.current(context, reader)?;
            reader.query.use_checkout(checkout_here());
            let mut survey = Survey::for_page(&reader.query, &filter, here.as_ref(), max_bytes)?;
            if self.no_model {
                survey.notes = survey.notes.without_models();
            }
            drop(spinner);
            if survey.sessions.is_empty() {
                note_nearest(&reader.query, &filter)?;
            }
            let fitted = survey.fitted(&reader.query, &self.filters.as_typed(), max_bytes)?;
            Ok(take(&reader.query, &survey, fitted)?)
        })
    }

    pub(super) fn overview(&self, context: &Context) -> Result<Overview> {
        self.with_page(context, |archive, survey, fitted| survey.overview(archive, fitted))
    }

    pub(super) fn print_overview(&self, context: &Context) -> Result<Outcome> {
        if self.json {
            let overview = self.overview(context)?;
            self.show(context, &overview.markdown, &overview)?;
        } else {
            self.show(context, &self.with_page(context, |_, _, fitted| Ok(fitted.markdown))?, &())?;
        }
        Ok(Outcome::Done)
    }
}
