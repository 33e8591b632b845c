//! Holds the service to its calls and tokens a day.

use std::sync::{Mutex, MutexGuard, PoisonError};

use xscript_health::briefing::Briefing;
use xscript_setup::Setup;
use xscript_setup::config::Briefs;

use crate::client::Failure;

pub(crate) struct Budget<'a> {
    setup: &'a Setup,
    wishes: &'a Briefs,
    briefing: Mutex<Briefing>,
}

impl<'a> Budget<'a> {
    pub(crate) fn new(setup: &'a Setup, wishes: &'a Briefs) -> Budget<'a> {
        Budget { setup, wishes, briefing: Mutex::new(Briefing::read(setup)) }
    }

    pub(crate) fn briefing(&self) -> MutexGuard<'_, Briefing> {
        self.briefing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a call of about `tokens` would leave enough for `reviews`, which get a quarter of the day's at most.
    pub(crate) fn leaves_room(&self, tokens: u64, reviews: usize) -> bool {
        let used = self.briefing().used_today();
        let calls = self.wishes.per_day - reviews.min(self.wishes.per_day / 4);
        let set_aside = if reviews > 0 && used.calls > 0 { self.wishes.tokens_per_day / 4 } else { 0 };
        used.calls < calls && used.tokens + tokens <= self.wishes.tokens_per_day - set_aside
    }

    /// A call counts before it is made, so that no crash or restart gets past the limit.
    pub(crate) fn take(&self, tokens: u64) -> Result<(), Failure> {
        if tokens > self.wishes.tokens_per_day {
            return Err(Failure::TooLong(
                "it would take more than the day's tokens; raise tokens_per_day".into(),
            ));
        }
        if !self.leaves_room(tokens, 0) {
            return Err(Failure::Interrupted);
        }
        let mut briefing = self.briefing();
        briefing.count_call(tokens);
        briefing.write(self.setup).map_err(|error| Failure::NoAnswer(format!("it was not called: {error:#}")))
    }
}
