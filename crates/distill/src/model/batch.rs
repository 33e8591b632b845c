//! Which sessions need a model's brief, and working through them.

use std::sync::{Mutex, PoisonError};

use xscript_query::{Archive, Error, Session, Source};

use super::Failure;
use crate::distillate::write_markdown;

/// With one turn and a distillate no longer than this, a brief would say no less.
const LONGEST_TRIVIAL: u64 = 1500;
const MOST_FAILURES_IN_A_ROW: usize = 3;

/// A session whose brief is missing or stale.
#[derive(Clone, Debug)]
pub struct Due {
    pub session: Session,
    pub source: Source,
    /// The length of its distillate, once that is measured.
    pub bytes: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// In the order that they were given.
    pub due: Vec<Due>,
    /// Those with a brief that covers all of them.
    pub up_to_date: usize,
    /// Subagents, background sessions, and those in which next to nothing was said.
    pub trivial: usize,
}

impl Due {
    fn measure(&mut self, archive: &Archive) -> Result<u64, Error> {
        let mut bytes = 0;
        write_markdown(&archive.conversation(&self.source)?, &mut |piece| {
            bytes += piece.len() as u64;
            Ok::<_, Error>(())
        })?;
        Ok(*self.bytes.insert(bytes))
    }
}

impl Survey {
    /// With `refresh`, no brief counts as up to date.
    pub fn of(archive: &Archive, sessions: Vec<Session>, refresh: bool) -> Result<Survey, Error> {
        let mut survey = Survey::default();
        for session in sessions {
            if !session.is_by_person() || session.assistant_turns == 0 {
                survey.trivial += 1;
                continue;
            }
            let source = archive.cite(&session)?;
            if !refresh && archive.conversation(&source)?.kept_brief()?.is_some_and(|kept| !kept.stale) {
                survey.up_to_date += 1;
                continue;
            }
            let mut due = Due { session, source, bytes: None };
            let is_short =
                due.session.human_turns < 2 && due.session.assistant_turns + due.session.tool_calls < 6;
            match is_short && due.measure(archive)? <= LONGEST_TRIVIAL {
                true => survey.trivial += 1,
                false => survey.due.push(due),
            }
        }
        Ok(survey)
    }

    /// Distils those that are due, to learn their lengths.
    pub fn measure(&mut self, archive: &Archive) -> Result<(), Error> {
        let mut unmeasured = self.due.iter_mut().filter(|due| due.bytes.is_none());
        unmeasured.try_for_each(|due| due.measure(archive).map(drop))
    }
}

/// How a run has gone.
#[derive(Debug, Default)]
pub struct Tally {
    /// Sessions that got a brief.
    pub briefed: usize,
    /// Those that were tried and did not.
    pub failed: usize,
    /// Why the rest were not tried.
    pub stopped: Option<String>,
    begun: usize,
    failures_in_a_row: usize,
}

impl Tally {
    fn add(&mut self, failure: Option<&Failure>) {
        let Some(failure) = failure else {
            self.briefed += 1;
            self.failures_in_a_row = 0;
            return;
        };
        self.failed += 1;
        self.failures_in_a_row += usize::from(failure.is_the_models());
        match failure {
            Failure::Interrupted => self.stopped = Some(failure.to_string()),
            Failure::RateLimited { .. } => self.stopped = Some("the model is rate-limited".into()),
            _ if self.failures_in_a_row >= MOST_FAILURES_IN_A_ROW => {
                self.stopped.get_or_insert("the model keeps failing".into());
            }
            _ => {}
        }
    }
}

/// Runs `write` for each, `at_once` at a time, and `tell` as each ends.
pub fn work_off(
    due: &[Due],
    at_once: usize,
    write: impl Fn(&Due) -> Result<(), Failure> + Sync,
    tell: impl FnMut(&Tally, &Due, Option<&Failure>) + Send,
) -> Tally {
    let shared = Mutex::new((Tally::default(), tell));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || {
        let (tally, _) = &mut *lock();
        let next = due.get(tally.begun).filter(|_| tally.stopped.is_none())?;
        tally.begun += 1;
        Some(next)
    };
    let brief = |due: &Due| {
        let failure = write(due).err();
        let (tally, tell) = &mut *lock();
        tally.add(failure.as_ref());
        tell(tally, due, failure.as_ref());
        failure.is_none()
    };
    // One at a time until the model has shown that it answers.
    while next().is_some_and(|due| !brief(due)) {}
    std::thread::scope(|scope| {
        for _ in 0..at_once {
            scope.spawn(|| std::iter::from_fn(next).for_each(|due| _ = brief(due)));
        }
    });
    shared.into_inner().unwrap_or_else(PoisonError::into_inner).0
}
