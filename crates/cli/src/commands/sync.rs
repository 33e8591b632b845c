use std::time::Instant;

use anyhow::Result;
use xscript_archive::{Captured, Problem};
use xscript_health::expected::{self, Keeper};

use crate::Outcome;
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::units::{agreeing, bytes, count};
use crate::output::{note, say, text};

const MOST_PROBLEMS_SHOWN: usize = 20;

pub fn run(context: &Context) -> Result<Outcome> {
    if let Some(mistake) = &context.mistake {
        note!("error: {}", text::block(mistake));
        note!("Archiving all the same, without whatever was or may be meant to be excluded.");
    }
    let outcome = capture(context, &Progress::new)?;
    if let Err(error) = context.keep_config() {
        note!("warning: {}", text::line(&format!("{error:#}")));
    }
    // Any other archive is a backup, or somebody else's.
    let keeper = expected::keeper(context).or(context.is_usual_archive.then_some(Keeper::Sync));
    if let Some(keeper) = keeper
        && let Err(error) = expected::note(context, keeper)
    {
        note!("warning: cannot note which archive this is: {}", text::line(&format!("{error:#}")));
    }
    Ok(if context.mistake.is_some() { Outcome::Failed } else { outcome })
}

pub fn capture(context: &Context, monitor: &dyn Fn() -> Progress) -> Result<Outcome> {
    let started = Instant::now();
    let (report, sessions, damage) = context.write(|archive| {
        let progress = monitor();
        let report = xscript_archive::sync(archive, &progress)?;
        let damage = archive.known_damage()?;
        if damage.journal.is_empty() && damage.unaccounted.is_empty() {
            xscript_archive::finish_forgetting(archive, &progress)?;
        }
        let sessions = match &report.unindexed {
            Some(error) if error.is_newer() => None,
            _ => Some(archive.index()?.session_count()?),
        };
        Ok((report, sessions, damage))
    })?;
    print_captured(&report.captured, started)?;
    if report.gone > 0 {
        let (has, them) = (agreeing(report.gone, "has", "have"), agreeing(report.gone, "it", "them"));
        say!(
            "{} {has} gone from the agents' folders; the archive keeps {them}.",
            count(report.gone, "file")
        )?;
    }
    if let Some(sessions) = sessions {
        say!("{} in {}.", count(sessions, "session"), context.show(&context.settings.archive))?;
    }
    if sessions == Some(0) {
        let roots: Vec<_> = context.settings.roots.iter().map(|root| context.show(&root.path)).collect();
        note!("Looked in {}.", roots.join(", "));
        note_exclusions(context);
    }
    super::damage::advise(&damage);
    if let Some(error) = &report.unindexed {
        note!("Not everything could be indexed: {}", text::line(&error.to_string()));
    }
    let is_unwell = !damage.is_sound() || report.unindexed.is_some();
    Ok(print_problems(context, &report.captured.problems).max(Outcome::attention_if(is_unwell)))
}

/// For an archive that is empty.
pub fn note_exclusions(context: &Context) {
    if !context.settings.excluded.is_empty() {
        note!("The projects under `exclude` in {} are left out.", context.show(&context.config_path));
    }
}

pub fn print_captured(captured: &Captured, started: Instant) -> std::io::Result<()> {
    if captured.files == 0 {
        return if captured.mended > 0 { Ok(()) } else { say!("Nothing new to archive.") };
    }
    let (files, seconds) = (count(captured.files, "file"), started.elapsed().as_secs_f64());
    say!(
        "Archived {files} in {seconds:.1} s: {} stored in {}.",
        bytes(captured.bytes),
        bytes(captured.stored_bytes)
    )?;
    if captured.rewritten > 0 {
        let were = agreeing(captured.rewritten, "was", "were");
        say!(
            "{} {were} cut short or rewritten; the earlier versions are kept.",
            count(captured.rewritten, "file")
        )?;
    }
    Ok(())
}

pub fn print_problems(context: &Context, problems: &[Problem]) -> Outcome {
    for problem in problems.iter().take(MOST_PROBLEMS_SHOWN) {
        note!("cannot read {}: {}", context.show(&problem.path), text::line(&problem.cause.to_string()));
    }
    if !problems.is_empty() {
        note!(
            "{} could not be read and may be lost; check owner and permissions.",
            count(problems.len(), "path")
        );
    }
    Outcome::attention_if(!problems.is_empty())
}
