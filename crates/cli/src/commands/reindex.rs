use anyhow::Result;

use super::damage::{print_faults, print_sessions};
use crate::Outcome;
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::say;
use crate::output::units::count;

pub fn run(context: &Context) -> Result<Outcome> {
    let (archive, verdict) = xscript_archive::reindex(context.settings.clone(), &Progress::new())?;
    say!(
        "Built the catalog and the index again from the store: {}.",
        count(archive.index()?.session_count()?, "session")
    )?;
    if archive.catalog().journal_damage()?.is_some() {
        say!("\nThe journal is damaged; run `xscriptd verify --repair`.")?;
    } else if !verdict.journal.is_empty() {
        say!(
            "\nThe journal was damaged. It is set aside, and replaced by what it and the old catalog knew."
        )?;
    }
    print_faults(&verdict)?;
    print_sessions(context, "These cannot be read whole; run `xscriptd verify --repair`:", &verdict.damaged)?;
    Ok(Outcome::attention_if(!verdict.is_sound()))
}
