//! The first line of `status`.

use xscript_text::units::{agreeing, count, number};

use super::text::{Text, Tone};
use crate::report::Report;

pub fn verdict(report: &Report) -> Text {
    let mut line = safety(report);
    if report.shrunk > 0 {
        let have = agreeing(report.shrunk, "has", "have");
        line.add(" ", Tone::Caution, format!("{} {have} shrunk.", count(report.shrunk, "session")));
    }
    line
}

fn safety(report: &Report) -> Text {
    let (sessions, pending) = (report.sessions, report.pending_files);
    if let Some(worst) = report.problems.iter().find(|problem| problem.needs_attention) {
        let is_unsafe = pending > 0 || ["damage", "unaccounted", "archive_vanished"].contains(&worst.kind);
        let mut line =
            Text::new(Tone::Alarm, if is_unsafe { "Not everything is safe." } else { "Needs attention." });
        line.add(" ", Tone::Plain, &worst.what);
        return line;
    }
    let leaves_out = report.roots.iter().any(|root| root.left_out > 0) || !report.census.cut_off.is_empty();
    let passed_over = report.census.unrecognised.len() + report.census.skipped.len();
    let archived = format!("{} {} archived", count(sessions, "session"), agreeing(sessions, "is", "are"));
    let mut line = match (sessions, pending) {
        (_, 0) if passed_over > 0 => {
            let were = agreeing(passed_over, "was", "were");
            Text::new(Tone::Caution, format!("{archived}; {} {were} skipped.", count(passed_over, "path")))
        }
        (_, 0) if leaves_out => {
            Text::new(Tone::Safe, format!("{archived}: all that are not excluded or forgotten."))
        }
        (0, 0) => return Text::new(Tone::Neutral, "Nothing is archived, and no sessions were found."),
        (1, 0) => Text::new(Tone::Safe, format!("{archived}, and there are no others.")),
        (_, 0) => Text::new(Tone::Safe, format!("All {archived}.")),
        _ => {
            let files = count(pending, "file");
            let are = agreeing(pending, "is", "are");
            Text::new(
                Tone::Caution,
                format!("{archived}; {files} changed within the last minute {are} not yet."),
            )
        }
    };
    let here = if report.remotes.is_empty() { "here" } else { "in the archive" };
    match (report.pruned.saturating_sub(report.census.misplaced.len() as u64), sessions) {
        (0, _) => {}
        (_, 1) => line.add(" ", Tone::Plain, format!("It now exists only {here}.")),
        (pruned, _) => {
            let exist = agreeing(pruned, "exists", "exist");
            line.add(" ", Tone::Plain, format!("{} of them now {exist} only {here}.", number(pruned)));
        }
    }
    line
}
