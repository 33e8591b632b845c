use anyhow::Result;
use xscript_replica::{Incomplete, Pulled};

use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::units::{bytes, count};
use crate::output::{note, say, text};
use crate::{Outcome, remotes};

#[derive(Debug, clap::Args)]
pub struct Pull {
    /// The remote [default: all]
    name: Option<String>,
    /// Of a file that is damaged on the remote, take the part before the damage
    #[arg(long)]
    partial: bool,
}

impl Pull {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let if_incomplete = if self.partial { Incomplete::TakeStart } else { Incomplete::Skip };
        remotes::for_each(context, self.name.as_deref(), |name, remote| {
            context.write(|_| Ok(()))?;
            let Pulled { versions, bytes: new, machines, forgotten, left_out, incomplete, mut problems } =
                remotes::with_archive(context, |archive| {
                    remote.pull(archive, if_incomplete, &Progress::new())
                })?;
            remotes::mend_known_damage(context)?;
            if versions == 0 {
                say!("{name}: nothing new to pull.")?;
            } else {
                let machines = text::line(&Vec::from_iter(machines).join(", "));
                say!(
                    "{name}: pulled {} ({}) from {machines}. See them with `xscriptd list`.",
                    count(versions, "file"),
                    bytes(new)
                )?;
            }
            if left_out > 0 {
                say!(
                    "{name}: left out {} of forgotten sessions or excluded projects.",
                    count(left_out, "file")
                )?;
            }
            if forgotten > 0 {
                say!("{name}: forgot {} that another machine had forgotten.", count(forgotten, "session"))?;
            }
            problems.extend(incomplete.iter().map(|session| format!("{session} is not whole there")));
            let outcome = remotes::print_problems(name, &problems);
            if !incomplete.is_empty() {
                let rest = if self.partial {
                    ""
                } else {
                    " Failing that, `xscriptd pull --partial` takes what comes before the damage."
                };
                note!("The machine that pushed it can mend it with `xscriptd push --check`.{rest}");
            }
            Ok(outcome)
        })
    }
}
