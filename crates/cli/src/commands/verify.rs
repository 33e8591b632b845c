use std::path::{Path, PathBuf};

use anyhow::Result;
use xscript_archive::{Archive, Recovered, Repair, Verdict};
use xscript_health::expected;
use xscript_health::problem::RECOVER;

use super::damage::{advise, print_faults, print_sessions};
use crate::context::{Context, absolute};
use crate::output::progress::Progress;
use crate::output::units::{bytes, count};
use crate::output::{note, say, text};
use crate::{Outcome, remotes};

#[derive(Debug, clap::Args)]
pub struct Verify {
    /// Mend what parity, source files, the catalog and the remotes still hold, and set damaged objects aside
    #[arg(long)]
    repair: bool,
    /// Write the text that a lost journal named into this new folder, and import the transcripts in it
    #[arg(long, value_name = "DIR", conflicts_with = "repair")]
    recover: Option<PathBuf>,
}

fn print_verdict(verdict: &Verdict, is_token_damaged: bool) -> Result<()> {
    let read = format!("{} ({}) and the journal", count(verdict.objects, "object"), bytes(verdict.bytes));
    match (verdict.is_sound() && !is_token_damaged, verdict.unreadable.len()) {
        (true, 0) => say!("No damage. Read {read}.")?,
        (true, unreadable) => {
            say!("{} cannot be read. Found no damage in {read}.", count(unreadable, "object"))?
        }
        (false, _) => say!("The archive is damaged. Read {read}.")?,
    }
    if is_token_damaged {
        say!("  store/machine, which names this archive on the remotes, has changed or is lost")?;
    }
    print_faults(verdict)?;
    if verdict.rebuilt_catalog {
        say!("The catalog differed from the journal, and has been built again from that.")?;
    }
    if verdict.discarded_index {
        say!("The index had changed on the disk. It is built again from the store, so nothing is lost.")?;
    }
    Ok(())
}

fn outcome(verdict: &Verdict) -> Outcome {
    Outcome::attention_if(!verdict.is_sound() || !verdict.unreadable.is_empty())
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        if self.repair {
            return repair(context);
        }
        if let Some(folder) = &self.recover {
            return recover(context, &absolute(folder)?);
        }
        let verdict = context.maintain(|archive| {
            let verdict = xscript_archive::verify(archive, &Progress::new())?;
            xscript_archive::index_if_possible(archive, &Progress::new()).map(|()| verdict)
        })?;
        let is_token_damaged = context.maintain(|archive| Ok(archive.store().is_token_damaged()?))?;
        print_verdict(&verdict, is_token_damaged)?;
        print_sessions(context, "These cannot be read whole:", &verdict.damaged)?;
        print_sessions(context, "Only the catalog still knows all of these:", &verdict.at_risk)?;
        if verdict.needs_repair() || is_token_damaged {
            say!("\nMend what can be mended:  xscriptd verify --repair")?;
        } else if !verdict.unaccounted.is_empty() {
            say!("\nGet that text back:  {RECOVER}")?;
        }
        Ok(outcome(&verdict).max(Outcome::attention_if(is_token_damaged)))
    }
}

fn repair(context: &Context) -> Result<Outcome> {
    let set_aside = || context.maintain(|archive| Ok(archive.store().set_aside_files()?.len()));
    let set_aside_before = set_aside()?;
    let Repair { found, mut left } =
        context.maintain(|archive| xscript_archive::repair(archive, &Progress::new()))?;
    let store = context.maintain(|archive| Ok(archive.store().clone()))?;
    let was_token_damaged = store.is_token_damaged()?;
    let has_new_folder = was_token_damaged && !expected::mend_token(context, &store)?;
    for (name, remote) in xscript_setup::remotes::all(context)? {
        if !left.damaged.is_empty() {
            if let Err(error) =
                remotes::with_archive(context, |archive| remote.mend(archive, &Progress::new()))
            {
                note!("Cannot mend from the remote {name}: {}", text::line(&error.to_string()));
            }
            left = Verdict { unreadable: left.unreadable, ..context.maintain(Archive::known_damage)? };
        }
    }
    print_verdict(&found, was_token_damaged)?;
    if has_new_folder {
        say!("It was made anew, so the next push fills a new folder on each remote. The old folder stays.")?;
    }
    print_sessions(context, "Mended:", &(&(&found.damaged | &found.at_risk) - &left.damaged))?;
    print_sessions(context, "Still damaged, with no source left to mend them from:", &left.damaged)?;
    if !left.damaged.is_empty() {
        say!("\n`xscriptd restore ID` saves what is readable, `xscriptd import PATH` mends from a backup,")?;
        say!("and `xscriptd forget ID` gives a session up.")?;
    }
    if !left.unaccounted.is_empty() {
        say!(
            "\nThe journal has lost lines, and sessions may be missing from the archive. Their text is still in"
        )?;
        say!("{}. Get it back:  {RECOVER}", count(left.unaccounted.len(), "stored file"))?;
    }
    if outcome(&left) == Outcome::Done && (was_token_damaged || !found.is_sound()) {
        say!("\nThe archive is whole again.")?;
    }
    if set_aside()? > set_aside_before {
        let folder = context.show(&context.settings.archive.join("store/damaged"));
        say!("The damaged files were set aside in {folder}.")?;
    }
    Ok(outcome(&left))
}

fn recover(context: &Context, folder: &Path) -> Result<Outcome> {
    let (Recovered { bytes: written, transcripts, others }, left) = context.maintain(|archive| {
        Ok((xscript_archive::recover(archive, folder, &Progress::new())?, archive.known_damage()?))
    })?;
    if written == 0 {
        say!("Nothing to recover: the journal accounts for all that can be read.")?;
    } else {
        say!("Wrote {} to {}.", bytes(written), context.show(folder))?;
    }
    if transcripts > 0 {
        say!("Put together and imported {}:  xscriptd list --pruned", count(transcripts, "transcript"))?;
        say!("One can have gaps, where it shared text with another or had lost only some of its lines.")?;
    }
    if others > 0 {
        let other = context.show(&folder.join("other"));
        say!("What could not be placed is in {other}. Keep that: the archive will drop its copy.")?;
    }
    advise(&left);
    Ok(outcome(&left))
}
