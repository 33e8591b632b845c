//! The checks behind `status`. Each problem comes with its fix, and the worst comes first.

use std::time::Duration;

use rustix::io::Errno;
use xscript_archive::Census;
use xscript_index::{SessionKey, State};
use xscript_setup::Setup;
use xscript_text::printable;
use xscript_text::units::{agreeing, count, duration};

use super::coverage;
use super::daemon::Daemon;
use crate::heartbeat::Watching;
use crate::problem::{self, MOST_IN_A_FIX, Problem};

const OVERDUE: Duration = Duration::from_secs(60);

pub fn find(setup: &Setup, census: &Census, daemon: &Daemon, is_in_upkeep: bool) -> Vec<Problem> {
    let unfinished = (census.erasure_due && !is_in_upkeep).then(|| {
        Problem::urgent(
            "forget_unfinished",
            "A `forget` was interrupted before it had erased everything.".into(),
            "xscriptd compact",
        )
    });
    let overlong = (census.overlong_lines > 0).then(|| {
        let (lines, are) =
            (count(census.overlong_lines, "line"), agreeing(census.overlong_lines, "is", "are"));
        Problem::notice(
            "overlong_lines",
            format!("{lines} over 64 MiB {are} archived but not parsed."),
            "none is needed; `cat` and `restore` give every byte",
        )
    });
    let checks = [
        damage(census),
        problem::unaccounted(census.damage.unaccounted.len()),
        failing_disk(census),
        no_room(setup, census, daemon),
        unreadable(setup, census),
        lost_database(census),
        service_trouble(setup, daemon),
        problem::program_gone(setup),
        daemon.version.as_ref().and_then(|running| problem::other_version(setup, running)),
        overdue(setup, census, daemon),
        unfinished,
        left_to_erase(setup, census),
        shrunk(census),
        diverged(census),
        polling(daemon),
        overlong,
    ];
    checks.into_iter().flatten().chain(coverage::problems(setup, census)).collect()
}

fn damage(census: &Census) -> Option<Problem> {
    if !census.damage.needs_repair() && !census.has_lost_files {
        return None;
    }
    let mut owners: Vec<&String> = census
        .damage
        .damaged
        .iter()
        .map(|file| &file.session)
        .filter(|session| !session.is_empty())
        .collect();
    owners.dedup();
    let mut problem = problem::damage(owners.len()).about(owners.iter().map(|id| printable::line(id)));
    if !owners.is_empty() {
        problem = problem.advising(
            "For what the fix cannot mend, `xscriptd import` a backup, or give it up with `xscriptd forget ID`.",
        );
    }
    Some(problem)
}

fn failing_disk(census: &Census) -> Option<Problem> {
    let failures = &census.unreadable_objects;
    let what = format!("{} of the archive cannot be read.", count(failures.len(), "file"));
    let examples = failures.iter().map(|failure| problem::sentence(&failure.to_string()));
    (!failures.is_empty())
        .then(|| Problem::urgent("store_unreadable", what, "xscriptd verify").about(examples))
}

fn left_to_erase(setup: &Setup, census: &Census) -> Option<Problem> {
    let what = format!(
        "{} may still hold forgotten text, and {} kept for other sessions that are damaged.",
        count(census.to_erase.len(), "damaged file"),
        agreeing(census.to_erase.len(), "is", "are")
    );
    let fix = "mend or forget those sessions, then xscriptd compact; or delete the files";
    let examples = census.to_erase.iter().map(|path| setup.show(path));
    (!census.to_erase.is_empty()).then(|| Problem::urgent("left_to_erase", what, fix).about(examples))
}

fn no_room(setup: &Setup, census: &Census, daemon: &Daemon) -> Option<Problem> {
    let waiting: u64 = census.waiting.iter().map(|file| file.bytes).sum();
    // What waits may still fit once it is compressed; a daemon that is trying knows.
    let is_coping = daemon.heartbeat.as_ref().is_some_and(|heartbeat| !heartbeat.out_of_room);
    let room = census.room.filter(|room| !room.fits(if is_coping { 0 } else { waiting }))?;
    Some(problem::disk_full(setup, room, daemon.running))
}

fn unreadable(setup: &Setup, census: &Census) -> Option<Problem> {
    let examples = census
        .unreadable
        .iter()
        .map(|it| format!("{}: {}", setup.show(&it.path), problem::sentence(&it.cause.to_string())));
    let what = format!(
        "{} cannot be read, so what is new there is not archived.",
        count(census.unreadable.len(), "path")
    );
    let paths = census.unreadable.iter().take(MOST_IN_A_FIX).map(|it| setup.shell_path(&it.path));
    let is_denied =
        |it: &xscript_archive::Problem| it.cause.raw_os_error() == Some(Errno::ACCESS.raw_os_error());
    let fix = match census.unreadable.iter().all(is_denied) {
        true => format!("chmod -R u+rX {}", paths.collect::<Vec<_>>().join(" ")),
        // Such a cause is not the system's, and says what to do.
        false if census.unreadable.iter().all(|it| it.cause.raw_os_error().is_none()) => {
            "see to the cause that each names".to_owned()
        }
        false => "check the disk, and the owner and permissions".to_owned(),
    };
    (!census.unreadable.is_empty()).then(|| Problem::urgent("unreadable", what, fix).about(examples))
}

fn lost_database(census: &Census) -> Option<Problem> {
    let agent = census.lost_with_database.first()?.agent;
    let what = format!(
        "{}'s database was deleted or made anew, and lacks {} that it had.",
        agent.description().title,
        count(census.lost_with_database.len(), "session")
    );
    Some(Problem::urgent("database_replaced", what, format!("xscriptd restore --pruned --agent {agent}")))
}

fn overdue(setup: &Setup, census: &Census, daemon: &Daemon) -> Option<Problem> {
    let files: Vec<_> = census.waiting.iter().filter(|file| file.for_at_least > OVERDUE).collect();
    let longest = duration(files.first()?.for_at_least);
    let what = format!(
        "{} {} not archived; the oldest change was made {longest} ago.",
        count(files.len(), "file"),
        agreeing(files.len(), "is", "are")
    );
    let problem = Problem::urgent("overdue", what, "xscriptd sync")
        .about(files.iter().map(|file| setup.show(&file.path)));
    Some(match (&daemon.service, daemon.running) {
        (Some(_), true) => problem
            .advising("If this keeps happening, run xscriptd install again.")
            .advising(format!("The service's log: {}", setup.service(None).1.logs_command())),
        (None, false) => problem.advising("To keep archiving from now on:  xscriptd install"),
        _ => problem,
    })
}

fn service_trouble(setup: &Setup, daemon: &Daemon) -> Option<Problem> {
    if !daemon.running {
        return daemon.service.as_ref().map(|_| problem::service_down(setup));
    }
    problem::daemon_trouble(setup, daemon.heartbeat.as_ref()?)
}

fn sorted_ids<'a>(sessions: impl Iterator<Item = &'a SessionKey>) -> Vec<String> {
    let mut ids: Vec<String> = sessions.map(|key| printable::line(&key.id)).collect();
    ids.sort();
    ids
}

fn shrunk(census: &Census) -> Option<Problem> {
    let shrunk = census
        .states
        .iter()
        .filter(|(key, state)| **state == State::Shrunk && !census.diverged.contains(key));
    let ids = sorted_ids(shrunk.map(|(key, _)| key));
    let mut advice =
        "The fix archives what is there now, and puts back the version with the most of the conversation."
            .to_owned();
    let newer: u64 = census.displaced.values().sum();
    if newer > 0 {
        let (turns, them) = (count(newer, "newer turn"), agreeing(newer, "it", "them"));
        advice += &format!(
            " That takes {turns} out of the agent's copy; `xscriptd versions ID` then lists {them}."
        );
    }
    (!ids.is_empty()).then(|| problem::shrunk(ids.len()).about(ids).advising(advice))
}

fn diverged(census: &Census) -> Option<Problem> {
    let ids = sorted_ids(census.diverged.iter());
    let what = format!(
        "{} {} shrunk, but the agent's copy still has the most of the conversation.",
        count(ids.len(), "session"),
        agreeing(ids.len(), "has", "have")
    );
    let fix = "none is needed; `xscriptd versions ID` lists the others, and `xscriptd show ID@N` reads one";
    (!ids.is_empty()).then(|| Problem::notice("shrunk", what, fix).about(ids))
}

fn polling(daemon: &Daemon) -> Option<Problem> {
    let Watching::FallenBack(reason) = &daemon.heartbeat.as_ref()?.watching else { return None };
    let what = format!("The daemon polls for changes, because {}.", printable::line(reason));
    Some(Problem::notice("polling", what, "nothing is lost; it tries events again every ten minutes"))
}
