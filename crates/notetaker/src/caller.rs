//! Makes the calls of one run, and counts what they take.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use xscript_health::briefing::Spending;
use xscript_query::Secrets;

use crate::budget::Budget;
use crate::client::{Failure, Model};

/// Prose in English has about four bytes to a token, and code and other scripts fewer.
pub(crate) fn tokens_in(bytes: u64) -> u64 {
    bytes * 2 / 7
}

pub struct Caller<'a> {
    pub model: &'a Model,
    timeout: Duration,
    budget: Option<&'a Budget<'a>>,
    spending: Mutex<Spending>,
}

impl<'a> Caller<'a> {
    pub fn new(model: &'a Model, timeout: Duration) -> Caller<'a> {
        Caller { model, timeout, budget: None, spending: Mutex::default() }
    }

    pub(crate) fn within(self, budget: &'a Budget<'a>) -> Caller<'a> {
        Caller { budget: Some(budget), ..self }
    }

    pub fn spending(&self) -> Spending {
        *self.spending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The answer, with any credential in it masked.
    pub(crate) fn ask(&self, prompt: &str) -> Result<String, Failure> {
        self.model.check_length(prompt)?;
        if let Some(budget) = self.budget {
            budget.take(tokens_in(prompt.len() as u64))?;
        }
        let answer = self.model.ask(prompt, self.timeout);
        let spent = answer.as_ref().map(|answer| answer.spent).unwrap_or_default();
        self.spending.lock().unwrap_or_else(PoisonError::into_inner).add(spent);
        if let Some(budget) = self.budget {
            // A call that was turned away is not charged. After any other failure the prompt may well have been read.
            let is_free = matches!(answer, Err(Failure::RateLimited { .. }));
            budget.briefing().settle_call((!is_free).then_some(spent));
        }
        Ok(Secrets::Masked.apply(&answer?.text).into_owned())
    }
}
