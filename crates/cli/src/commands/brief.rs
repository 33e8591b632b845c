//! `xscriptd brief`

use std::time::Duration;

use anyhow::{Context as _, Result};
use xscript_archive::Silent;
use xscript_distill::model::{Failure, Model, Page, Request};
use xscript_distill::{DEFAULT_BRIEF_BYTES, Highlights};
use xscript_query::{Conversation, ModelBrief, Secrets};

use crate::Outcome;
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::{self, note, say, text};

#[derive(Debug, clap::Args)]
pub struct Brief {
    /// A session's id or the start of one, a citation, or the path of a transcript
    session: String,
    /// The most bytes of Markdown; a model is asked to keep to it
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BRIEF_BYTES)]
    max_bytes: usize,
    #[arg(long, value_name = "NAME")]
    #[arg(help = format!("Have a model write it: {}, or one of the [models] in config.toml", Model::built_in().join(", ")))]
    model: Option<String>,
    /// Call the model even if its kept brief is up to date
    #[arg(long, requires = "model")]
    refresh: bool,
    /// How long to wait for the model
    #[arg(long, value_name = "SECONDS", default_value_t = 600, requires = "model")]
    timeout: u32,
    /// Print the brief that a model wrote earlier, and call none
    #[arg(long, conflicts_with_all = ["model", "max_bytes"])]
    kept: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Brief {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let wanted = &self.session;
        match &self.model {
            Some(name) => {
                let model = Model::named(name, &context.models, &context.config_path, &context.home)?;
                self.by_model(context, wanted, &model)
            }
            None if self.kept => context.converse(wanted, None, |it| self.print_kept(it)),
            None => context.converse(wanted, None, |it| self.print_plain(it)),
        }
    }

    fn print_page(&self, page: &Page<'_>) -> std::io::Result<()> {
        if self.json { output::json(page) } else { say!("{}", text::block(&page.markdown())) }
    }

    fn print_selection(&self, conversation: &Conversation<'_>) -> Result<()> {
        let spinner = Progress::spinner("Distilling");
        let brief = Highlights::of(conversation)?.brief(self.max_bytes);
        drop(spinner);
        if self.json {
            return Ok(output::json(&brief)?);
        }
        // Escapes make the text longer, so the limit is applied again after them.
        let safe = text::block(&brief.markdown());
        let end = safe.floor_char_boundary(self.max_bytes.saturating_sub(1));
        Ok(say!("{}", safe[..end].trim_end())?)
    }

    fn print_plain(&self, conversation: &Conversation<'_>) -> Result<Outcome> {
        let kept = conversation.kept_brief()?;
        self.print_selection(conversation)?;
        if let Some(kept) = kept {
            let state = if kept.stale { ", and is stale" } else { "" };
            note!("A brief by {} is kept{state}; --kept prints it.", text::line(&kept.brief.model));
        }
        Ok(Outcome::Done)
    }

    fn print_kept(&self, conversation: &Conversation<'_>) -> Result<Outcome> {
        let kept = conversation.kept_brief()?.with_context(|| {
            format!("no model's brief of {} is kept; --model NAME writes one", conversation.source())
        })?;
        self.print_page(&Page::kept(&kept))?;
        Ok(Outcome::Done)
    }

    fn by_model(&self, context: &Context, wanted: &str, model: &Model) -> Result<Outcome> {
        // `--no-redact` is about what is printed, never about what is sent away.
        let mut context = context.clone();
        context.secrets = Secrets::Masked;
        let mut request = Request::new(model, self.max_bytes, Duration::from_secs(self.timeout.into()));
        context.converse(wanted, None, |conversation| {
            if let Some(kept) =
                conversation.kept_brief()?.filter(|kept| !self.refresh && request.is_met_by(kept))
            {
                self.print_page(&Page::kept(&kept))?;
                note!("This brief was kept and is up to date; --refresh calls the model again.");
                return Ok(Outcome::Done);
            }
            match request.write(conversation)? {
                Ok(brief) => {
                    self.print_page(&Page::new(&brief, conversation.source()))?;
                    Ok(keep(&context, conversation, &brief))
                }
                Err(Failure::Interrupted) => anyhow::bail!("interrupted; the model was stopped"),
                Err(Failure::NoAnswer(why)) => {
                    self.print_selection(conversation)?;
                    note!(
                        "No brief from {}: {}. This one was made without a model.",
                        text::line(&model.name),
                        text::line(&why)
                    );
                    Ok(Outcome::NeedsAttention)
                }
            }
        })
    }
}

/// The brief is printed by now, so a failure to keep it does not fail the command.
fn keep(context: &Context, conversation: &Conversation<'_>, brief: &ModelBrief) -> Outcome {
    let Some(file) = conversation.brief_file() else {
        note!("This brief is not kept, because the file is not archived as it is now.");
        return Outcome::Done;
    };
    let kept = context.maintain(|archive| {
        let is_kept = archive.keep_brief(&file, brief)?;
        archive.index_if_room(&Silent).map(|()| is_kept)
    });
    match kept {
        Ok(true) => return Outcome::Done,
        Ok(false) => note!("This brief is not kept, because the session was forgotten meanwhile."),
        Err(error) => note!("Cannot keep this brief: {}", text::block(&format!("{error:#}"))),
    }
    Outcome::NeedsAttention
}
