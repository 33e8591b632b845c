//! The slow chores: hashing quiet files again, compacting, and verifying a little each day.

use std::time::{Duration, Instant};

use xscript_archive::{Archive, Compaction, Error, Monitor, Scope};
use xscript_catalog::Fact;
use xscript_store::Millis;

use crate::job::Only;

/// The budget for hashing files again. A larger file is still hashed, and paid off before the next.
const RECHECK_BYTES_PER_SECOND: i64 = 1 << 20;
const MOST_RECHECK_CREDIT: i64 = 1 << 30;
const COMPACTION_INTERVAL: Duration = Duration::from_secs(60 * 60);
const DAY_MILLIS: u64 = 24 * 60 * 60 * 1000;

#[derive(Clone, Copy)]
pub(crate) struct Upkeep {
    credit: i64,
    credited: Instant,
    compaction_considered: Option<Instant>,
}

fn mend(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    if archive.known_damage()?.is_sound() {
        return Ok(());
    }
    xscript_archive::mend(archive, monitor)?;
    if archive.known_damage()?.is_sound() {
        tracing::warn!("the archive was damaged, and is whole again; check the disk");
    } else {
        tracing::error!("the archive is damaged; run `xscriptd verify --repair`");
    }
    Ok(())
}

impl Upkeep {
    pub(crate) fn new() -> Upkeep {
        Upkeep { credit: 0, credited: Instant::now(), compaction_considered: None }
    }

    /// Does what is due. Compaction waits for a time when nothing is being captured, for an hour at most.
    pub(crate) fn run(
        &mut self,
        archive: &Archive,
        is_quiet: bool,
        monitor: &dyn Monitor,
    ) -> Result<(), Error> {
        self.recheck(archive, monitor)?;
        let verified = archive.catalog().time_of(Fact::JournalVerified)?;
        if verified.is_none_or(|time| Millis::now().0.abs_diff(time.0) >= DAY_MILLIS) {
            let verdict = xscript_archive::verify_daily_share(archive, monitor)?;
            verdict.unreadable.iter().for_each(|failure| tracing::error!("{failure}"));
            mend(archive, monitor)?;
        }
        xscript_archive::finish_forgetting(archive, monitor)?;
        let wait = if is_quiet { COMPACTION_INTERVAL } else { 2 * COMPACTION_INTERVAL };
        if self.compaction_considered.is_none_or(|time| time.elapsed() >= wait) {
            self.compaction_considered = Some(Instant::now());
            // Damage that was found while other upkeep ran is still waiting.
            if !archive.known_damage()?.faults.is_empty() {
                mend(archive, monitor)?;
            }
            if xscript_archive::has_compaction_to_do(archive)? {
                let done = xscript_archive::compact(archive, Compaction::Routine, monitor)?;
                tracing::info!("compacted the store from {} to {} bytes", done.before, done.after);
            }
        }
        Ok(())
    }

    fn recheck(&mut self, archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
        let elapsed = std::mem::replace(&mut self.credited, Instant::now()).elapsed();
        self.credit = (self.credit + elapsed.as_secs().cast_signed() * RECHECK_BYTES_PER_SECOND)
            .min(MOST_RECHECK_CREDIT);
        let affordable = xscript_archive::unconfirmed(archive)?.into_iter().take_while(|(_, size)| {
            let has_credit = self.credit > 0;
            self.credit -= if has_credit { size.cast_signed() } else { 0 };
            has_credit
        });
        let scope = Scope::Paths(affordable.map(|(path, _)| path).collect());
        xscript_archive::reconcile(archive, &scope, &mut Only::Rechecks, monitor).map(drop)
    }
}
