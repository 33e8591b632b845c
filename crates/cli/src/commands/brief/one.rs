//! The brief of one session.

use anyhow::{Context as _, Result};
use xscript_archive::Silent;
use xscript_distill::Findings;
use xscript_distill::model::{Failure, Model, Page, Request};
use xscript_query::{Conversation, KeptBrief, ModelBrief};

use super::Brief;
use crate::Outcome;
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::{self, markdown, note, text};

impl Brief {
    fn print(&self, conversation: &Conversation<'_>, kept: Option<&KeptBrief>) -> Result<()> {
        let spinner = Progress::spinner("Distilling");
        let brief = Findings::of(conversation)?.brief(conversation, kept, self.max_bytes());
        drop(spinner);
        if self.json {
            return Ok(output::json(&brief)?);
        }
        // Escapes make the text longer, so the limit is applied again after them.
        let mut page = text::block(&brief.markdown);
        page.truncate(page.floor_char_boundary(self.max_bytes().saturating_sub(1)));
        // Whoever calls a model should see how it did.
        let failed: Vec<String> =
            kept.iter().flat_map(|kept| Page::of(kept).unverified().collect::<Vec<_>>()).collect();
        if self.model.is_some() && !failed.is_empty() {
            page += &format!("\n## Claims that failed their check\n{}", failed.join("\n"));
        }
        markdown::print(&page, !self.no_pager)
    }

    pub(super) fn print_best(&self, conversation: &Conversation<'_>) -> Result<Outcome> {
        let kept = if self.no_model { None } else { conversation.kept_brief()? };
        self.print(conversation, kept.as_ref())?;
        Ok(Outcome::Done)
    }

    pub(super) fn print_kept(&self, conversation: &Conversation<'_>) -> Result<Outcome> {
        let kept = conversation.kept_brief()?.with_context(|| {
            format!("no model's brief of {} is kept; --model NAME writes one", conversation.source())
        })?;
        match self.json {
            true => self.print(conversation, Some(&kept))?,
            false => markdown::print(&Page::of(&kept).markdown(), !self.no_pager)?,
        }
        Ok(Outcome::Done)
    }

    pub(super) fn by_model(&self, context: &Context, wanted: &str, model: &Model) -> Result<Outcome> {
        let mut request = Request::new(model, self.max_bytes(), self.timeout());
        context.converse(wanted, None, |conversation| {
            if let Some(kept) =
                conversation.kept_brief()?.filter(|kept| !self.refresh && request.is_met_by(kept))
            {
                self.print(conversation, Some(&kept))?;
                note!("This brief was kept and is up to date; --refresh calls the model again.");
                return Ok(Outcome::Done);
            }
            match request.write(conversation)? {
                Ok(brief) => {
                    // It has been paid for, so it is kept before a pager can hold things up, and printed in any case.
                    let kept = keep(context, conversation, &brief);
                    self.print(conversation, Some(&KeptBrief::new(brief, conversation.source().clone())))?;
                    if let Err(error) = &kept {
                        note!("Cannot keep this brief: {}", text::block(&format!("{error:#}")));
                    }
                    Ok(Outcome::attention_if(kept.is_err()))
                }
                Err(Failure::Interrupted) => anyhow::bail!("interrupted; the model was stopped"),
                Err(failure) => {
                    self.print(conversation, None)?;
                    let (name, why) = (text::line(&model.name), text::line(&failure.to_string()));
                    note!("No brief from {name}: {why}. This one was made without a model.");
                    Ok(Outcome::NeedsAttention)
                }
            }
        })
    }
}

pub(super) fn keep(context: &Context, conversation: &Conversation<'_>, brief: &ModelBrief) -> Result<()> {
    let Some(file) = conversation.brief_file() else {
        note!("This brief is not kept, because the file is not archived as it is now.");
        return Ok(());
    };
    let is_kept = context.maintain(|archive| {
        let is_kept = archive.keep_brief(&file, brief)?;
        xscript_archive::index_if_room(archive, &Silent).map(|()| is_kept)
    })?;
    anyhow::ensure!(is_kept, "the session was forgotten meanwhile");
    Ok(())
}
