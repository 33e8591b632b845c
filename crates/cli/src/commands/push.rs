use anyhow::Result;
use xscript_archive::Archive;
use xscript_health::problem;
use xscript_replica::{Incomplete, Origin, Pushed, Thoroughness};
use xscript_setup::remotes::recorded;

use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::units::{bytes, count};
use crate::output::{say, text};
use crate::{Outcome, remotes};

#[derive(Debug, clap::Args)]
pub struct Push {
    /// The remote [default: all]
    name: Option<String>,
    /// First download and check all that is there, and send again what is damaged
    #[arg(long)]
    check: bool,
    /// Marks the daemon's own pushes
    #[arg(long, hide = true)]
    service: bool,
}

impl Push {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let thoroughness = if self.check { Thoroughness::ReadBack } else { Thoroughness::Listing };
        let origin = if self.service { Origin::Service } else { Origin::Hand };
        remotes::for_each(context, self.name.as_deref(), |name, remote| {
            let push = || {
                remotes::with_archive(context, |archive| {
                    remote.push(archive, origin, thoroughness, &Progress::new())
                })
            };
            let mut pushed = push()?;
            remotes::mend_known_damage(context)?;
            // What it could not read has perhaps been mended by now.
            if pushed.unreadable > 0 && context.maintain(Archive::known_damage)?.damaged.is_empty() {
                let again = push()?;
                let (versions, bytes) = (pushed.versions.max(again.versions), pushed.bytes + again.bytes);
                pushed = Pushed { versions, bytes, ..again };
            }
            let Pushed { versions, bytes: sent, removed, mut problems, .. } = pushed;
            let removed = if removed > 0 {
                format!(", and removed {} that it no longer needs", count(removed, "object"))
            } else {
                String::new()
            };
            match (versions, sent) {
                (_, 0) => say!("{name}: nothing new to push{removed}.")?,
                (0, _) => say!("{name}: sent {}{removed}.", bytes(sent))?,
                _ => say!("{name}: pushed {} in {}{removed}.", count(versions, "file"), bytes(sent))?,
            }
            if self.check && problems.is_empty() {
                say!("{name}: read everything back, and it is whole.")?;
            }
            pushed.mended.iter().try_for_each(|fault| say!("{name}: mended: {}", text::line(fault)))?;
            pushed
                .holders
                .iter()
                .try_for_each(|holder| say!("{name}: {}", problem::still_held(remote, holder)))?;
            if pushed.forgotten_elsewhere > 0 {
                say!(
                    "{name}: another machine forgot {} that this one holds; `xscriptd pull` does so here.",
                    count(pushed.forgotten_elsewhere, "session")
                )?;
            }
            let is_pulled = recorded(&context.config_path)?.get(name).is_some_and(|remote| remote.pull);
            if self.service && is_pulled {
                let pull = |archive: &Archive| remote.pull(archive, Incomplete::Skip, &Progress::new());
                problems.extend(remotes::with_archive(context, pull)?.problems);
            }
            Ok(remotes::print_problems(name, &problems))
        })
    }
}
