//! `xscriptd brief`

mod claims;
mod model;
mod process;
mod prompt;
mod view;

use std::time::Duration;

use anyhow::{Context as _, Result};
use xscript_archive::Silent;
use xscript_distill::{DEFAULT_BRIEF_BYTES, Distillate};
use xscript_query::{Conversation, ModelBrief, Secrets};

use self::model::Model;
use self::view::Page;
use crate::Outcome;
use crate::context::Context;
use crate::conversations::distil;
use crate::output::{self, note, say, text};

#[derive(Debug, clap::Args)]
pub struct Brief {
    /// A session's id or the start of one, a citation, or the path of a transcript
    session: String,
    /// The most bytes of Markdown; a model is asked to keep to it
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BRIEF_BYTES)]
    max_bytes: usize,
    /// Have a model write it: claude, codex, or one of the [models] in config.toml
    #[arg(long, value_name = "NAME")]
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
            Some(name) => self.by_model(context, wanted, &Model::named(name, context)?),
            None if self.kept => context.converse(wanted, None, |it| self.print_kept(it)),
            None => context.converse(wanted, None, |it| self.print_plain(it)),
        }
    }

    fn print_selection(&self, distillate: &Distillate) -> Result<()> {
        let brief = distillate.brief(self.max_bytes);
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
        self.print_selection(&distil(conversation)?)?;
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
        Page::kept(&kept).print(self.json)?;
        Ok(Outcome::Done)
    }

    fn by_model(&self, context: &Context, wanted: &str, model: &Model) -> Result<Outcome> {
        // `--no-redact` is about what is printed, never about what is sent away.
        let mut context = context.clone();
        context.secrets = Secrets::Masked;
        // A read is run again if the catalog proves corrupt, and the call must not be.
        let mut answer = None;
        context.converse(wanted, None, |conversation| {
            let reusable = conversation.kept_brief()?.filter(|kept| {
                !self.refresh
                    && !kept.stale
                    && kept.brief.model == model.name
                    && kept.brief.max_bytes == self.max_bytes
            });
            if let Some(kept) = reusable {
                Page::kept(&kept).print(self.json)?;
                note!("This brief was kept and is up to date; --refresh calls the model again.");
                return Ok(Outcome::Done);
            }
            let distillate = distil(conversation)?;
            let answer = answer.get_or_insert_with(|| {
                let prompt = prompt::around(&distillate.markdown(), self.max_bytes);
                model.ask(&prompt, Duration::from_secs(self.timeout.into()))
            });
            let lines = match answer {
                Ok(answer) => claims::check(&Secrets::Masked.apply(answer), conversation)?,
                Err(error) if error.is::<process::Interrupted>() => anyhow::bail!("{error}"),
                Err(error) => return self.fall_back(&distillate, model, &format!("{error:#}")),
            };
            if lines.iter().all(|line| line.evidence.is_empty()) {
                return self.fall_back(&distillate, model, "its answer cites no line of the transcript");
            }
            let read = conversation.basis(conversation.source());
            let brief = ModelBrief { model: model.name.clone(), max_bytes: self.max_bytes, read, lines };
            Page::new(&brief, conversation.source()).print(self.json)?;
            Ok(keep(&context, conversation, &brief))
        })
    }

    fn fall_back(&self, distillate: &Distillate, model: &Model, why: &str) -> Result<Outcome> {
        self.print_selection(distillate)?;
        let why = text::line(&Secrets::Masked.apply(why));
        note!("No brief from {}: {why}. This one was made without a model.", text::line(&model.name));
        Ok(Outcome::NeedsAttention)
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
