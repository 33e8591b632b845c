//! The checks behind `status`. Each problem comes with its fix, and the worst comes first.

use std::time::Duration;

use serde::Serialize;
use xscript_archive::Census;
use xscript_catalog::State;
use xscript_daemon::Watching;
use xscript_service::Service;

use super::report::Daemon;
use crate::commands::damage::RECOVER;
use crate::context::Context;
use crate::output::text;
use crate::output::units::{agreeing, bytes, count, duration, number, since};

const OVERDUE: Duration = Duration::from_secs(60);
const MOST_EXAMPLES: usize = 5;

#[derive(Serialize)]
pub struct Problem {
    /// A word that programs can rely on.
    pub kind: &'static str,
    /// Whether it makes `status` exit with 3.
    pub needs_attention: bool,
    pub what: String,
    /// The first few of the files or sessions concerned.
    pub examples: Vec<String>,
    pub fix: String,
}

impl Problem {
    pub fn urgent(kind: &'static str, what: String, fix: impl Into<String>) -> Problem {
        Problem { kind, needs_attention: true, what, examples: Vec::new(), fix: fix.into() }
    }

    pub fn notice(kind: &'static str, what: String, fix: impl Into<String>) -> Problem {
        Problem { needs_attention: false, ..Problem::urgent(kind, what, fix) }
    }

    pub fn about(self, examples: impl IntoIterator<Item = String>) -> Problem {
        Problem { examples: examples.into_iter().take(MOST_EXAMPLES).collect(), ..self }
    }
}

pub fn find(
    context: &Context,
    census: &Census,
    daemon: &Daemon,
    service: &Service,
    is_in_upkeep: bool,
) -> Vec<Problem> {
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
    let skipped = (!census.skipped.is_empty()).then(|| {
        let what = format!(
            "Not archived, being a special file or a link that could lead anywhere: {}.",
            count(census.skipped.len(), "path")
        );
        Problem::notice("skipped", what, "put a real file or folder there, if it should be kept")
            .about(census.skipped.iter().map(|path| context.show(path)))
    });
    let checks = [
        damage(census),
        unaccounted(census),
        failing_disk(census),
        no_room(context, census, daemon),
        unreadable(context, census),
        overdue(context, census, daemon, service),
        service_trouble(daemon, service),
        unfinished,
        left_to_erase(context, census),
        shrunk(census),
        polling(daemon),
        skipped,
        overlong,
    ];
    checks.into_iter().flatten().collect()
}

fn damage(census: &Census) -> Option<Problem> {
    let mut owners: Vec<&String> = census
        .damage
        .damaged
        .iter()
        .map(|file| &file.session)
        .filter(|session| !session.is_empty())
        .collect();
    owners.dedup();
    let what = match owners.len() {
        0 if !census.damage.needs_repair() && !census.has_lost_files => return None,
        0 => "The archive is damaged.".to_owned(),
        sessions => format!("The archive is damaged: {} cannot be read whole.", count(sessions, "session")),
    };
    Some(
        Problem::urgent("damage", what, "xscriptd verify --repair")
            .about(owners.into_iter().map(|id| text::line(id))),
    )
}

pub fn vanished(context: &Context) -> Option<Problem> {
    let path = context.show(&context.settings.archive);
    let expected = match context.vanished_archive() {
        Ok(expected) => expected?,
        Err(error) => {
            let what = format!("It is not known whether {path} is the archive that was there before.");
            return Some(
                Problem::urgent("archive_unknown", what, "make that file readable")
                    .about([text::line(&format!("{error:#}"))]),
            );
        }
    };
    let what = format!(
        "The archive that was at {path} is gone. It was last seen {} ago with {}, of which {} existed nowhere else on \
         this machine.",
        since(expected.seen),
        count(expected.sessions, "session"),
        number(expected.pruned)
    );
    let hint = "If it is on a disk, mount that; if it was moved, put it back; if it has a remote, run xscriptd pull.";
    Some(
        Problem::urgent("archive_vanished", what, "xscriptd status --acknowledge, if it is gone for good")
            .about([hint.into()]),
    )
}

fn unaccounted(census: &Census) -> Option<Problem> {
    let packs = census.damage.unaccounted.len();
    let what = format!(
        "The journal has lost lines, so sessions may be missing: {} {} text that it does not account for.",
        count(packs, "pack"),
        agreeing(packs, "holds", "hold")
    );
    (packs > 0).then(|| Problem::urgent("unaccounted", what, RECOVER))
}

fn failing_disk(census: &Census) -> Option<Problem> {
    let failures = &census.unreadable_objects;
    let what = format!("{} of the archive cannot be read.", count(failures.len(), "file"));
    let examples = failures.iter().map(|failure| text::line(&failure.to_string()));
    (!failures.is_empty())
        .then(|| Problem::urgent("store_unreadable", what, "xscriptd verify").about(examples))
}

fn left_to_erase(context: &Context, census: &Census) -> Option<Problem> {
    let what = format!(
        "{} may still hold forgotten text, and {} kept for other sessions that are damaged.",
        count(census.to_erase.len(), "damaged file"),
        agreeing(census.to_erase.len(), "is", "are")
    );
    let fix = "mend or forget those sessions, then xscriptd compact; or delete the files";
    let examples = census.to_erase.iter().map(|path| context.show(path));
    (!census.to_erase.is_empty()).then(|| Problem::urgent("left_to_erase", what, fix).about(examples))
}

fn no_room(context: &Context, census: &Census, daemon: &Daemon) -> Option<Problem> {
    let waiting: u64 = census.waiting.iter().map(|file| file.bytes).sum();
    // What waits may still fit once it is compressed; a daemon that is trying knows.
    let is_coping = daemon.heartbeat.as_ref().is_some_and(|heartbeat| !heartbeat.out_of_room);
    let room = census.room.filter(|room| !room.fits(if is_coping { 0 } else { waiting }))?;
    let what = format!(
        "The disk is too full: {} has {} of free space, and xscriptd leaves the last {} alone.",
        context.show(&context.settings.archive),
        bytes(room.free),
        bytes(room.reserve)
    );
    let then = if daemon.running { "archiving then goes on by itself" } else { "then run xscriptd sync" };
    Some(Problem::urgent("disk_full", what, format!("free some space; {then}")))
}

fn unreadable(context: &Context, census: &Census) -> Option<Problem> {
    let examples = census
        .unreadable
        .iter()
        .map(|it| format!("{}: {}", context.show(&it.path), text::line(&it.cause.to_string())));
    let what = format!(
        "{} cannot be read, so what is new there is not archived.",
        count(census.unreadable.len(), "path")
    );
    (!census.unreadable.is_empty()).then(|| {
        Problem::urgent("unreadable", what, "check the owner and permissions (chmod u+rX)").about(examples)
    })
}

fn overdue(context: &Context, census: &Census, daemon: &Daemon, service: &Service) -> Option<Problem> {
    let files: Vec<_> = census.waiting.iter().filter(|file| file.for_at_least > OVERDUE).collect();
    let longest = duration(files.first()?.for_at_least);
    let what = format!(
        "{} {} not archived; the oldest change was made {longest} ago.",
        count(files.len(), "file"),
        agreeing(files.len(), "is", "are")
    );
    let fix = match (&daemon.service, daemon.running) {
        (Some(_), true) => format!(
            "xscriptd sync; if this keeps happening, run xscriptd install again and see {}",
            service.logs_command()
        ),
        (None, false) => "xscriptd install (or xscriptd sync, for just this once)".to_owned(),
        _ => "xscriptd sync".to_owned(),
    };
    Some(Problem::urgent("overdue", what, fix).about(files.iter().map(|file| context.show(&file.path))))
}

fn service_trouble(daemon: &Daemon, service: &Service) -> Option<Problem> {
    let restart = match daemon.service {
        Some(_) => format!("{}; the log: {}", service.restart_command(), service.logs_command()),
        None => "restart xscriptd run, and see its log".to_owned(),
    };
    if !daemon.running {
        return daemon.service.as_ref().map(|_| {
            Problem::urgent("service_down", "The service is installed but not running.".into(), restart)
        });
    }
    let heartbeat = daemon.heartbeat.as_ref()?;
    if heartbeat.is_stale() {
        return Some(Problem::urgent(
            "stalled",
            format!("The daemon has given no sign of life for {}.", since(heartbeat.beat)),
            restart,
        ));
    }
    let trouble = heartbeat.trouble.as_ref().filter(|_| !heartbeat.out_of_room)?;
    Some(Problem::urgent(
        "daemon_error",
        format!("The daemon reports: {}", text::line(trouble)),
        format!("it keeps trying; or {restart}"),
    ))
}

fn shrunk(census: &Census) -> Option<Problem> {
    let mut ids: Vec<String> = census
        .states
        .iter()
        .filter(|(_, state)| **state == State::Shrunk)
        .map(|(key, _)| text::line(&key.id))
        .collect();
    ids.sort();
    let (has, its) = (agreeing(ids.len(), "has", "have"), agreeing(ids.len(), "its", "their"));
    let what = format!(
        "{} {has} shrunk: the archive holds turns that {its} source has lost.",
        count(ids.len(), "session")
    );
    (!ids.is_empty()).then(|| {
        Problem::notice("shrunk", what, "xscriptd versions ID, then xscriptd restore --force ID").about(ids)
    })
}

fn polling(daemon: &Daemon) -> Option<Problem> {
    let Watching::FallenBack(reason) = &daemon.heartbeat.as_ref()?.watching else { return None };
    let what = format!("The daemon polls for changes, because {}.", text::line(reason));
    Some(Problem::notice("polling", what, "nothing is lost; it tries events again every ten minutes"))
}
