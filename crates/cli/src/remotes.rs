//! Works on the remotes for a command, and says what went wrong.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use xscript_archive::{Archive, Copies, Monitor};
use xscript_replica::Remote;
use xscript_setup::remotes::{all, recorded};

use crate::Outcome;
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::{note, text};

pub struct RemoteCopies {
    pub config_path: PathBuf,
}

impl Copies for RemoteCopies {
    fn mend(&self, archive: &Archive, monitor: &dyn Monitor) {
        // `status` reports a file that cannot be read.
        for (name, recorded) in recorded(&self.config_path).unwrap_or_default() {
            let remote = Remote::from(recorded);
            let is_needed = archive.known_damage().is_ok_and(|damage| !damage.damaged.is_empty());
            // It may be this very process that is pushing or pulling.
            if is_needed
                && !remote.is_busy(&archive.settings().archive)
                && let Err(error) = remote.mend(archive, monitor)
            {
                note!("{}", text::line(&format!("Cannot mend from the remote {name}: {error}")));
            }
        }
    }
}

/// Runs `work` on the remote that is `wanted`, or on all. One that fails stops no other.
pub fn for_each(
    context: &Context,
    wanted: Option<&str>,
    work: impl Fn(&str, &Remote) -> Result<Outcome>,
) -> Result<Outcome> {
    let mut remotes = all(context)?;
    ensure!(!remotes.is_empty(), "there is no remote yet; add one with `xscriptd remote add NAME URL`");
    remotes.retain(|name, _| wanted.is_none_or(|wanted| wanted == name));
    ensure!(
        !remotes.is_empty(),
        "there is no remote called {:?}; see `xscriptd remote list`",
        wanted.unwrap_or_default()
    );
    let outcomes = remotes.iter().map(|(name, remote)| {
        if remote.is_busy(&context.settings.archive) {
            note!("{name}: waiting for another push or pull to end.");
        }
        work(name, remote).unwrap_or_else(|error| {
            note!(
                "{} {name}: {}",
                console::style("error:").red().bold().for_stderr(),
                text::line(&error.to_string())
            );
            Outcome::Failed
        })
    });
    Ok(outcomes.max().unwrap_or(Outcome::Done))
}

/// Mends the versions that are known to be damaged. A push or a pull cannot, while it has the remote.
pub fn mend_known_damage(context: &Context) -> Result<()> {
    context.maintain(|archive| {
        if archive.known_damage()?.damaged.is_empty() {
            return Ok(());
        }
        xscript_archive::mend(archive, &Progress::new())?;
        xscript_archive::index_if_possible(archive, &Progress::new())
    })
}

/// As [`Context::maintain`], for work on a remote.
pub fn with_archive<T>(
    context: &Context,
    work: impl Fn(&Archive) -> Result<T, xscript_replica::Error>,
) -> Result<T> {
    Ok(context.maintain(|archive| match work(archive) {
        Err(xscript_replica::Error::Archive(error)) if error.needs_rebuild() => Err(error),
        result => Ok(result),
    })??)
}

pub fn print_problems(name: &str, problems: &[String]) -> Outcome {
    const MOST_SHOWN: usize = 20;
    problems.iter().take(MOST_SHOWN).for_each(|problem| note!("{name}: {}", text::line(problem)));
    if problems.len() > MOST_SHOWN {
        note!("{name}: and {} more.", problems.len() - MOST_SHOWN);
    }
    Outcome::attention_if(!problems.is_empty())
}
