//! Which sessions need a model's notes, and working through them.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use xscript_archive::Addition;
use xscript_distill::DEFAULT_BRIEF_BYTES;
use xscript_distill::overview::is_short;
use xscript_query::notes::Origins;
use xscript_query::{Archive, Error, Session, Source};

use crate::caller::Caller;
use crate::client::Failure;
use crate::desk::Desk;
use crate::notes::{Request, prompt};
use crate::prompts;

/// With one turn and a distillate no longer than this, notes would say no less.
const LONGEST_TRIVIAL: u64 = 1500;
const MOST_FAILURES_IN_A_ROW: usize = 3;

/// A session whose brief is missing or stale.
#[derive(Clone, Debug)]
pub struct Due {
    pub session: Session,
    pub source: Source,
    /// The length of its prompt, once that is measured.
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
    pub(crate) fn measure(&mut self, archive: &Archive) -> Result<u64, Error> {
        if let Some(bytes) = self.bytes {
            return Ok(bytes);
        }
        let prompt = prompt(&archive.conversation(&self.source)?, &[], DEFAULT_BRIEF_BYTES)?;
        Ok(*self.bytes.insert(prompt.len() as u64))
    }
}

impl Survey {
    /// With `refresh`, no notes count as up to date.
    pub(crate) fn of(archive: &Archive, sessions: &[Session], refresh: bool) -> Result<Survey, Error> {
        let readings = archive.notes(sessions, Origins::Ledger)?.readings;
        let current = readings.iter().filter(|read| read.part.is_none() && !read.is_stale);
        let current: HashSet<_> = current.map(|read| read.session.key()).collect();
        let longest_trivial = LONGEST_TRIVIAL + prompts::for_notes("", "", DEFAULT_BRIEF_BYTES).len() as u64;
        let mut survey = Survey::default();
        for session in sessions {
            if !session.is_by_person() || session.assistant_turns == 0 {
                survey.trivial += 1;
                continue;
            }
            if !refresh && current.contains(&session.key()) {
                survey.up_to_date += 1;
                continue;
            }
            let mut due = Due { session: session.clone(), source: archive.cite(session)?, bytes: None };
            match is_short(session) && due.measure(archive)? <= longest_trivial {
                true => survey.trivial += 1,
                false => survey.due.push(due),
            }
        }
        Ok(survey)
    }
}

pub(crate) fn take_and_keep(
    desk: &impl Desk,
    caller: &Caller<'_>,
    due: &Due,
    refresh: bool,
) -> Result<(), Failure> {
    let failed = |error: anyhow::Error| Failure::NoAnswer(format!("{error:#}"));
    let mut request = Request::new(caller, DEFAULT_BRIEF_BYTES, refresh);
    let entries =
        desk.read(|archive| Ok(request.write(&archive.conversation(&due.source)?)?)).map_err(failed)??;
    desk.keep(&[Addition { session: due.session.key(), entries }]).map(drop).map_err(failed)
}

#[derive(Debug, Default)]
pub struct Tally {
    pub done: usize,
    pub failed: usize,
    /// Why the rest were not tried.
    pub stopped: Option<String>,
    begun: usize,
    failures_in_a_row: usize,
}

impl Tally {
    pub(crate) fn add(&mut self, failure: Option<&Failure>) {
        let Some(failure) = failure else {
            self.done += 1;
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
pub(crate) fn work_off(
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
