//! A brief that a model writes, with each of its claims checked against the transcript.
//!
//! `Archive::keep_brief` in `xscript-archive` keeps one, and [`Conversation::kept_brief`] reads it back.

mod batch;
pub(crate) mod check;
mod client;
mod notes;
mod page;
pub(crate) mod prompt;

use std::time::Duration;

use xscript_query::{Conversation, Error, KeptBrief, ModelBrief, Secrets};

pub use self::batch::{Due, Survey, Tally, work_off};
pub use self::client::{Answer, Failure, Model, ModelCommand, Spent, UnusableModel};
pub(crate) use self::notes::{claims, claims_in};
pub use self::page::Page;
use crate::distillate::write_markdown;

/// The wish for one brief of one conversation.
pub struct Request<'a> {
    model: &'a Model,
    max_bytes: usize,
    timeout: Duration,
    /// A read is run again if the catalog proves corrupt, and the call must not be.
    answer: Option<Result<String, Failure>>,
}

impl Request<'_> {
    /// The model is asked to keep to `max_bytes`.
    pub fn new(model: &Model, max_bytes: usize, timeout: Duration) -> Request<'_> {
        Request { model, max_bytes, timeout, answer: None }
    }

    /// Whether a kept brief makes the call needless.
    pub fn is_met_by(&self, kept: &KeptBrief) -> bool {
        !kept.stale && kept.brief.model == self.model.name && kept.brief.max_bytes == self.max_bytes
    }

    /// Sends the distillate to the model, so `conversation` must mask its secrets.
    pub fn write(&mut self, conversation: &Conversation<'_>) -> Result<Result<ModelBrief, Failure>, Error> {
        let answer = match self.answer.take() {
            Some(answer) => answer,
            None => self.model.ask(&self.prompt(conversation)?, self.timeout).map(|answer| answer.text),
        };
        let lines = match self.answer.insert(answer) {
            Ok(answer) => check::check(&Secrets::Masked.apply(answer), conversation)?,
            Err(failure) => return Ok(Err(failure.clone())),
        };
        if lines.iter().all(|line| line.evidence.is_empty()) {
            return Ok(Err(Failure::NoAnswer("its answer cites no line of the transcript".into())));
        }
        let read = conversation.basis(conversation.source());
        Ok(Ok(ModelBrief { model: self.model.name.clone(), max_bytes: self.max_bytes, read, lines }))
    }

    fn prompt(&self, conversation: &Conversation<'_>) -> Result<String, Error> {
        let mut distillate = String::new();
        write_markdown(conversation, &mut |piece| {
            distillate.push_str(piece);
            Ok::<_, Error>(())
        })?;
        Ok(prompt::around(&distillate, self.max_bytes))
    }
}
