//! What the daemon runs to brief the sessions that have gone quiet.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use xscript_distill::model::{Due, Survey, work_off};
use xscript_health::briefing::Briefing;
use xscript_query::Session;

use super::Brief;
use crate::Outcome;
use crate::context::Context;

impl Brief {
    pub(super) fn for_service(&self, context: &Context) -> Result<Outcome> {
        let mut briefing = Briefing::read(context);
        let ran = self.brief_quiet_sessions(context, &mut briefing);
        if let Err(error) = &ran {
            briefing.trouble = Some(format!("{error:#}"));
        }
        briefing.looked = Some(Timestamp::now());
        briefing.write(context)?;
        Ok(Outcome::attention_if(briefing.trouble.is_some()))
    }

    fn brief_quiet_sessions(&self, context: &Context, briefing: &mut Briefing) -> Result<()> {
        let Some(wishes) = &context.briefs else { return Ok(()) };
        let model = context.model(&wishes.model)?;
        let quiet = SignedDuration::from_mins(wishes.quiet_minutes.into());
        let allowance = wishes.per_day.saturating_sub(briefing.calls_today());
        let is_ready = |due: &Due| {
            Timestamp::now().duration_since(due.session.updated) >= quiet
                && !briefing.has_given_up(&due.session)
        };
        let survey = context.read(|reader| {
            let is_wanted = |session: &Session| {
                [&session.cwd, &session.folder].iter().any(|it| wishes.covers(it.as_deref(), &context.home))
            };
            let mut sessions = reader.query.sessions(&Default::default())?;
            sessions.retain(is_wanted);
            let mut survey = Survey::of(&reader.query, sessions, false)?;
            survey.due.sort_by_key(|due| !is_ready(due));
            Ok(survey)
        })?;
        let ready = survey.due.iter().take(allowance).take_while(|due| is_ready(due)).count();
        briefing.briefed = survey.up_to_date;
        briefing.keep_failures_of(survey.due.iter().map(|due| &due.session));
        // A call counts before it is made, so that no crash or restart gets past the limit.
        briefing.count_calls(ready);
        briefing.write(context)?;
        let write = |due: &Due| self.write_and_keep(context, &model, due);
        let mut failures = Vec::new();
        let tally = work_off(&survey.due[..ready], 1, write, |_, due, failure| match failure {
            Some(failure) => failures.push((due.session.clone(), failure.clone())),
            None => briefing.note_success(&due.session),
        });
        briefing.refund_calls(ready - tally.briefed - tally.failed);
        if ready > 0 {
            let is_models_fault = tally.briefed == 0 || tally.stopped.is_some();
            let last = failures.iter().rfind(|(_, failure)| failure.is_the_models());
            briefing.trouble = last.filter(|_| is_models_fault).map(|(_, failure)| failure.to_string());
        } else if survey.due.is_empty() {
            briefing.trouble = None;
        }
        failures.iter().for_each(|(session, failure)| briefing.note_failure(session, failure));
        briefing.waiting = (survey.due.len() - tally.briefed).saturating_sub(briefing.failing());
        Ok(())
    }
}
