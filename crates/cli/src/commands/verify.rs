//! `xscriptd verify`

use anyhow::Result;
use xscript_archive::{Archive, Repair, Verdict};

use super::damage::{print_faults, print_sessions};
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::units::{bytes, count};
use crate::output::{note, say, text};
use crate::{Outcome, remotes};

#[derive(Debug, clap::Args)]
pub struct Verify {
    /// Mend what source files, the catalog and the remotes still hold, and set damaged objects aside
    #[arg(long)]
    repair: bool,
}

fn print_verdict(verdict: &Verdict) -> Result<()> {
    let read = format!("{} ({}) and the journal", count(verdict.objects, "object"), bytes(verdict.bytes));
    if verdict.is_sound() {
        return Ok(say!("No damage. Read {read}.")?);
    }
    say!("The archive is damaged. Read {read}.")?;
    print_faults(verdict)
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        if self.repair {
            return repair(context);
        }
        let verdict = context.maintain(|archive| archive.verify(&Progress::new()))?;
        print_verdict(&verdict)?;
        print_sessions(context, "These cannot be read whole:", &verdict.damaged)?;
        print_sessions(context, "Only the catalog still knows all of these:", &verdict.at_risk)?;
        if !verdict.is_sound() {
            say!("\nMend what can be mended:  xscriptd verify --repair")?;
        }
        Ok(Outcome::attention_if(!verdict.is_sound()))
    }
}

fn repair(context: &Context) -> Result<Outcome> {
    let Repair { found, mut left } = context.maintain(|archive| archive.repair(&Progress::new()))?;
    for (name, remote) in remotes::all(context)? {
        if !left.damaged.is_empty() {
            if let Err(error) =
                remotes::with_archive(context, |archive| remote.mend(archive, &Progress::new()))
            {
                note!("Cannot mend from the remote {name}: {}", text::line(&error.to_string()));
            }
            left = context.maintain(Archive::known_damage)?;
        }
    }
    print_verdict(&found)?;
    print_sessions(context, "Mended:", &(&(&found.damaged | &found.at_risk) - &left.damaged))?;
    print_sessions(context, "Still damaged, with no source left to mend them from:", &left.damaged)?;
    if !left.is_sound() {
        say!("\n`xscriptd restore ID` saves what is readable, `xscriptd import PATH` mends from a backup,")?;
        say!("and `xscriptd forget ID` gives a session up.")?;
    } else if !found.is_sound() {
        say!("\nThe archive is whole again.")?;
    }
    if !found.faults.is_empty() || !found.journal.is_empty() {
        say!(
            "The damaged files were set aside in {}.",
            context.show(&context.settings.archive.join("store/damaged"))
        )?;
    }
    Ok(Outcome::attention_if(!left.is_sound()))
}
