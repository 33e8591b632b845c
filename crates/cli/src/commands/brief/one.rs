//! The brief of one session.

use anyhow::{Context as _, Result};
use xscript_archive::Addition;
use xscript_distill::AsWritten;
use xscript_ledger::Entry;
use xscript_notetaker::{Caller, Desk, Failure, Model, Request};
use xscript_query::Conversation;
use xscript_query::notes::{Notes, Origins};

use super::Brief;
use crate::Outcome;
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::{note, text};

fn keep(context: &Context, conversation: &Conversation<'_>, entries: &[Entry]) -> Result<()> {
    if !conversation.is_of_a_session() {
        note!("This brief is not kept, because the file is not archived as it is now.");
        return Ok(());
    }
    let addition = Addition { session: conversation.session().key(), entries: entries.to_vec() };
    anyhow::ensure!(context.keep(&[addition])?, "the session was forgotten meanwhile");
    Ok(())
}

impl Brief {
    fn print(&self, context: &Context, conversation: &Conversation<'_>, notes: &Notes) -> Result<()> {
        let spinner = Progress::spinner("Distilling");
        let brief = xscript_distill::Brief::with(conversation, notes, self.max_bytes())?;
        drop(spinner);
        let mut page = brief.markdown.clone();
        // Whoever calls a model should see how it did.
        let failed: Vec<String> = brief.by_model.iter().flat_map(AsWritten::unverified).collect();
        if self.model.is_some() && !failed.is_empty() {
            page += &format!("\n## Claims that failed their check\n{}", failed.join("\n"));
        }
        self.show(context, &page, &brief)
    }

    pub(super) fn print_best(&self, context: &Context, conversation: &Conversation<'_>) -> Result<Outcome> {
        let notes = conversation.notes(Origins::LedgerAndRules, &[])?;
        self.print(context, conversation, &if self.no_model { notes.without_models() } else { notes })?;
        Ok(Outcome::Done)
    }

    pub(super) fn print_kept(&self, context: &Context, conversation: &Conversation<'_>) -> Result<Outcome> {
        let kept = conversation.kept_brief()?.with_context(|| {
            format!("no model's brief of {} is kept; --model NAME writes one", conversation.source())
        })?;
        if self.json {
            return self.print_best(context, conversation);
        }
        self.show(context, &AsWritten::of(kept).markdown(), &())?;
        Ok(Outcome::Done)
    }

    pub(super) fn by_model(&self, context: &Context, wanted: &str, model: &Model) -> Result<Outcome> {
        let caller = Caller::new(model, self.timeout());
        let mut request = Request::new(&caller, self.max_bytes(), self.refresh);
        context.converse(wanted, None, |conversation| {
            let notes = conversation.notes(Origins::LedgerAndRules, &[])?;
            if request.is_met_by(&notes) {
                self.print(context, conversation, &notes)?;
                note!("This brief was kept and is up to date; --refresh calls the model again.");
                return Ok(Outcome::Done);
            }
            match request.write(conversation)? {
                Ok(entries) => {
                    // It has been paid for, so it is kept before a pager can hold things up, and printed in any case.
                    let kept = keep(context, conversation, &entries);
                    self.print(
                        context,
                        conversation,
                        &conversation.notes(Origins::LedgerAndRules, &entries)?,
                    )?;
                    note!("{}: {}.", text::line(&model.title()), caller.spending());
                    if let Err(error) = &kept {
                        note!("Cannot keep this brief: {}", text::block(&format!("{error:#}")));
                    }
                    Ok(Outcome::attention_if(kept.is_err()))
                }
                Err(Failure::Interrupted) => anyhow::bail!("interrupted; the model was stopped"),
                Err(failure) => {
                    self.print(context, conversation, &notes)?;
                    let (name, why) = (text::line(&model.name), text::line(&failure.to_string()));
                    note!("No notes from {name}: {why}. This page is as it was without that call.");
                    Ok(Outcome::NeedsAttention)
                }
            }
        })
    }
}
