//! Something that is wrong, with its fix. The wording of those that both `status` and the alerts tell of is here.

use serde::Serialize;
use xscript_daemon::Heartbeat;
use xscript_store::Room;

use crate::context::Context;
use crate::output::text;
use crate::output::units::{agreeing, bytes, count, number, since};

const MOST_EXAMPLES: usize = 5;

#[derive(Serialize)]
pub struct Problem {
    /// A word that programs can rely on.
    pub kind: &'static str,
    /// Whether it makes `status` exit with 3.
    pub needs_attention: bool,
    pub what: String,
    /// The first few of the files or sessions concerned, and any further advice.
    pub examples: Vec<String>,
    /// Either a command and nothing else, so that it can be pasted, or words where no command would do.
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

    pub fn advising(mut self, advice: impl Into<String>) -> Problem {
        self.examples.push(advice.into());
        self
    }

    /// The fix for where there is no room for the advice that goes with it.
    pub fn first_step(&self) -> &str {
        self.fix.trim_end_matches(" --acknowledge")
    }

    /// Makes a fix that runs xscriptd use the archive and the configuration in question.
    pub fn addressed(self, context: &Context) -> Problem {
        match self.fix.strip_prefix("xscriptd ") {
            Some(arguments) => Problem { fix: format!("{} {arguments}", context.program()), ..self },
            None => self,
        }
    }
}

pub fn damage(sessions: usize) -> Problem {
    let what = match sessions {
        0 => "The archive is damaged.".to_owned(),
        _ => format!("The archive is damaged: {} cannot be read whole.", count(sessions, "session")),
    };
    Problem::urgent("damage", what, "xscriptd verify --repair")
}

pub const RECOVER: &str = "xscriptd verify --recover ~/xscriptd-recovered";

pub fn unaccounted(packs: usize) -> Option<Problem> {
    let what = format!(
        "The journal has lost lines, so sessions may be missing: {} {} text that it does not account for.",
        count(packs, "pack"),
        agreeing(packs, "holds", "hold")
    );
    (packs > 0).then(|| Problem::urgent("unaccounted", what, RECOVER))
}

pub fn vanished(context: &Context) -> Option<Problem> {
    let path = context.show(&context.settings.archive);
    let expected = match context.vanished_archive() {
        Ok(expected) => expected?,
        Err(error) => {
            let what = format!("It is not known whether {path} is the archive that was there before.");
            let problem = Problem::urgent("archive_unknown", what, "make that file readable");
            return Some(problem.about([text::line(&format!("{error:#}"))]));
        }
    };
    let what = format!(
        "The archive that was at {path} is gone. It was last seen {} ago with {}, of which {} existed nowhere else on \
         this machine.",
        since(expected.seen),
        count(expected.sessions, "session"),
        number(expected.pruned)
    );
    let problem = Problem::urgent("archive_vanished", what, "xscriptd status --acknowledge");
    Some(
        problem
            .advising("If it is on a disk, mount that; if it was moved, put it back; if it has a remote, run xscriptd pull.")
            .advising("The fix is for when it is gone for good."),
    )
}

pub fn disk_full(context: &Context, room: Room, has_daemon: bool) -> Problem {
    let what = format!(
        "The disk is too full: {} has {} of free space, and xscriptd leaves the last {} alone.",
        context.show(&context.settings.archive),
        bytes(room.free),
        bytes(room.reserve)
    );
    let then = if has_daemon { "archiving then goes on by itself" } else { "then run xscriptd sync" };
    Problem::urgent("disk_full", what, format!("free some space; {then}"))
}

/// A problem that starting the daemon again is the first thing to try for.
fn of_daemon(context: &Context, kind: &'static str, what: String) -> Problem {
    if !context.has_service() {
        return Problem::urgent(kind, what, "stop `xscriptd run`, and start it again");
    }
    let service = context.service(None).1;
    Problem::urgent(kind, what, service.restart_command())
        .about(service.restart_advice())
        .advising(format!("Its log: {}", service.logs_command()))
}

pub fn service_down(context: &Context) -> Problem {
    if context.has_service() {
        return of_daemon(context, "service_down", "The service is installed but not running.".into());
    }
    Problem::urgent(
        "service_down",
        "The daemon has stopped, and nothing is being archived.".into(),
        "xscriptd install",
    )
}

/// What the heartbeat of a daemon that holds its lock says is wrong, other than a full disk.
pub fn daemon_trouble(context: &Context, heartbeat: &Heartbeat) -> Option<Problem> {
    if heartbeat.is_stale() {
        let what = format!("The daemon has given no sign of life for {}.", since(heartbeat.beat));
        return Some(of_daemon(context, "stalled", what));
    }
    let trouble = heartbeat.trouble.as_ref().filter(|_| !heartbeat.out_of_room)?;
    Some(of_daemon(
        context,
        "daemon_error",
        format!("The daemon keeps trying, but reports: {}", text::line(trouble)),
    ))
}

pub fn shrunk(sessions: usize) -> Problem {
    let (has, its) = (agreeing(sessions, "has", "have"), agreeing(sessions, "its", "their"));
    let what = format!(
        "{} {has} shrunk: the archive holds turns that {its} source has lost.",
        count(sessions, "session")
    );
    Problem::notice("shrunk", what, "xscriptd restore --shrunk --force")
}
