use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result, bail};
use xscript_agents::Agent;
use xscript_archive::Captured;

use super::sync::{print_captured, print_problems};
use crate::Outcome;
use crate::context::{Context, absolute};
use crate::output::progress::Progress;
use crate::output::say;
use crate::output::units::{agreeing, count};

#[derive(Debug, clap::Args)]
pub struct Import {
    /// A copy of a home, of an agent's folder or of part of one, or single transcripts
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Import {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let started = Instant::now();
        let resolve = |path: &PathBuf| {
            path.metadata().with_context(|| format!("cannot import {}", path.display())).and(absolute(path))
        };
        let paths: Vec<PathBuf> = self.paths.iter().map(resolve).collect::<Result<_>>()?;
        let (captured, new_sessions): (Captured, u64) = context.write(|archive| {
            let before = archive.index()?.session_count()?;
            let captured = xscript_archive::import(archive, &paths, &Progress::new())?;
            Ok((captured, archive.index()?.session_count()?.saturating_sub(before)))
        })?;
        if captured.files + captured.recognised + captured.left_out == 0 && captured.problems.is_empty() {
            bail!(
                "cannot import {}: it holds no {} transcript; unpack a compressed backup first, \
                 and keep the files' original names",
                self.paths[0].display(),
                Agent::titles("or")
            );
        }
        print_captured(&captured, started)?;
        if captured.mended > 0 {
            say!("Mended {}.", count(captured.mended, "damaged version"))?;
        }
        if captured.recognised > 0 {
            say!(
                "{} {} in the archive already.",
                count(captured.recognised, "file"),
                agreeing(captured.recognised, "was", "were")
            )?;
        }
        if captured.left_out > 0 {
            say!(
                "Left out {} of forgotten sessions or excluded projects.",
                count(captured.left_out, "file")
            )?;
        }
        if new_sessions > 0 {
            say!(
                "{} {} new: xscriptd list --pruned",
                count(new_sessions, "session"),
                agreeing(new_sessions, "is", "are")
            )?;
        }
        Ok(print_problems(context, &captured.problems))
    }
}
