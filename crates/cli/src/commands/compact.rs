use anyhow::Result;
use xscript_archive::Compaction;

use crate::Outcome;
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::say;
use crate::output::units::{bytes, count};

pub fn run(context: &Context) -> Result<Outcome> {
    let (done, damage) = context.maintain(|archive| {
        let done = xscript_archive::compact(archive, Compaction::Full, &Progress::new())?;
        xscript_archive::attend_to_incidents(archive, &Progress::new())?;
        Ok((done, archive.known_damage()?))
    })?;
    if done.merged + done.replaced == 0 && done.after >= done.before {
        let lead = if done.protected > 0 { "The store" } else { "Nothing to compact: the store" };
        say!("{lead} takes {}.", bytes(done.after))?;
    } else {
        let lead = if done.after < done.before { "Compacted the store" } else { "The store went" };
        say!("{lead} from {} to {}.", bytes(done.before), bytes(done.after))?;
        say!(
            "Merged the appends of {}; removed or rewrote {}.",
            count(done.merged, "file"),
            count(done.replaced, "object")
        )?;
    }
    if done.protected > 0 {
        say!("Added parity to {}.", count(done.protected, "pack"))?;
    }
    if done.young_orphans > 0 {
        say!("Left {} that nothing refers to; orphans go after a day.", count(done.young_orphans, "object"))?;
    }
    super::damage::advise(&damage);
    Ok(Outcome::attention_if(!damage.is_sound()))
}
