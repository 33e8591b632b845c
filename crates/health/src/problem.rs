//! Something that is wrong, with its fix. The wording of those that both `status` and the alerts tell of is here.

use serde::Serialize;
use xscript_replica::{Holder, Remote};
use xscript_setup::Setup;
use xscript_store::{Room, Store};
use xscript_text::printable;
use xscript_text::units::{agreeing, bytes, count, number, since};

use crate::expected;
use crate::heartbeat::Heartbeat;

const MOST_EXAMPLES: usize = 5;
pub(crate) const MOST_IN_A_FIX: usize = 20;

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

    /// Whether the fix ends in something to paste.
    pub fn has_command(&self) -> bool {
        let is_command = |part: &str| {
            ["xscriptd ", "systemctl ", "chmod "].iter().any(|program| part.starts_with(program))
        };
        self.fix.split(": ").any(is_command)
    }

    /// The fix for where there is no room for the advice that goes with it.
    pub fn first_step(&self) -> &str {
        self.fix.trim_end_matches(" --acknowledge")
    }

    /// Makes a fix that runs xscriptd use the archive and the configuration in question.
    pub fn addressed(self, setup: &Setup) -> Problem {
        match self.fix.strip_prefix("xscriptd ") {
            Some(arguments) => Problem { fix: format!("{} {arguments}", setup.program()), ..self },
            None => self,
        }
    }
}

/// An error's message with a full stop, so that it is wrapped like any sentence.
pub(crate) fn sentence(error: &str) -> String {
    format!("{}.", printable::line(error).trim_end_matches('.'))
}

pub fn damage(sessions: usize) -> Problem {
    let what = match sessions {
        0 => "The archive is damaged.".to_owned(),
        _ => format!("The archive is damaged: {} cannot be read whole.", count(sessions, "session")),
    };
    Problem::urgent("damage", what, "xscriptd verify --repair")
}

pub fn damaged_token(store: &Store) -> Option<Problem> {
    let what =
        "The archive is damaged: store/machine, which names it on the remotes, has changed or is lost.";
    let is_damaged = store.is_token_damaged().unwrap_or(false);
    is_damaged.then(|| Problem::urgent("damage", what.into(), "xscriptd verify --repair"))
}

/// The mistake is not quoted, since its line may hold a secret. Any command names it.
pub fn config_mistake(setup: &Setup) -> Option<Problem> {
    setup.mistake.as_ref()?;
    let what = format!(
        "There is a mistake in {}. Archiving goes on and keeps to its exclusions, but other changes wait.",
        setup.show(&setup.config_path)
    );
    let fix = format!("correct that file; `{} status` shows the mistake", setup.program());
    Some(Problem::urgent("config_mistake", what, fix))
}

pub const RECOVER: &str = "xscriptd verify --recover ~/xscriptd-recovered";

pub fn unaccounted(packs: usize) -> Option<Problem> {
    let what = format!(
        "The journal has lost lines, so sessions may be missing: {} {} text that it does not account for.",
        count(packs, "stored file"),
        agreeing(packs, "holds", "hold")
    );
    (packs > 0).then(|| Problem::urgent("unaccounted", what, RECOVER))
}

pub fn vanished(setup: &Setup) -> Option<Problem> {
    let path = setup.show(&setup.settings.archive);
    let expected = match expected::vanished(setup) {
        Ok(expected) => expected?,
        Err(error) => {
            let what = format!("It is not known whether {path} is the archive that was there before.");
            let problem = Problem::urgent("archive_unknown", what, "make that file readable");
            return Some(problem.about([sentence(&format!("{error:#}"))]));
        }
    };
    let what = format!(
        "The archive that was at {path} is gone, or has lost files. It was last seen {} ago with {}, of which {} existed nowhere else on \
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

pub fn disk_full(setup: &Setup, room: Room, has_daemon: bool) -> Problem {
    let what = format!(
        "The disk is too full: {} has {} of free space, and xscriptd leaves the last {} alone.",
        setup.show(&setup.settings.archive),
        bytes(room.free),
        bytes(room.reserve)
    );
    let then = if has_daemon { "archiving then goes on by itself" } else { "then run xscriptd sync" };
    Problem::urgent("disk_full", what, format!("free some space; {then}"))
}

/// A problem that starting the daemon again is the first thing to try for.
fn of_daemon(setup: &Setup, kind: &'static str, what: String) -> Problem {
    if !setup.has_service() {
        return Problem::urgent(kind, what, "stop `xscriptd run`, and start it again");
    }
    let service = setup.service(None).1;
    Problem::urgent(kind, what, service.restart_command())
        .about(service.restart_advice())
        .advising(format!("Its log: {}", service.logs_command()))
}

/// The service runs on while its program is gone, but it cannot start again, push or raise an alert.
pub fn program_gone(setup: &Setup) -> Option<Problem> {
    let program = setup.service_program().filter(|program| !program.exists())?;
    let what = format!("The service cannot start again: its program, {}, is gone.", setup.show(program));
    Some(Problem::urgent("program_gone", what, "xscriptd install"))
}

pub fn other_version(setup: &Setup, running: &str) -> Option<Problem> {
    let this = env!("CARGO_PKG_VERSION");
    let what = format!("The daemon runs version {}, and this is {this}.", printable::line(running));
    let fix =
        if setup.has_service() { "xscriptd install" } else { "stop `xscriptd run`, and start it again" };
    (running != this).then(|| Problem::notice("other_version", what, fix))
}

pub fn service_down(setup: &Setup) -> Problem {
    let what = match setup.has_service() {
        true => "The service is installed but not running.",
        false => "The daemon has stopped, and nothing is being archived.",
    };
    if setup.has_service() && program_gone(setup).is_none() {
        return of_daemon(setup, "service_down", what.into());
    }
    Problem::urgent("service_down", what.into(), "xscriptd install")
}

/// What the heartbeat of a daemon that holds its lock says is wrong, other than a full disk.
pub fn daemon_trouble(setup: &Setup, heartbeat: &Heartbeat) -> Option<Problem> {
    if heartbeat.is_stale() {
        let what = format!("The daemon has given no sign of life for {}.", since(heartbeat.beat));
        return Some(of_daemon(setup, "stalled", what));
    }
    let trouble = heartbeat.trouble.as_ref().filter(|_| !heartbeat.out_of_room)?;
    let what = format!("The daemon keeps trying, but reports: {}", printable::line(trouble));
    Some(of_daemon(setup, "daemon_error", what))
}

pub fn shrunk(sessions: usize) -> Problem {
    let (has, its) = (agreeing(sessions, "has", "have"), agreeing(sessions, "its", "their"));
    let what = format!(
        "{} {has} shrunk: the archive holds turns that {its} source has lost.",
        count(sessions, "session")
    );
    Problem::notice("shrunk", what, "xscriptd restore --shrunk --force")
}

pub fn still_held(remote: &Remote, Holder { folder, machine, sessions }: &Holder) -> String {
    printable::line(&format!(
        "{}/machines/{folder}, the folder of {machine}, still holds {}. Pull and push on that machine, which keeps \
         only what its forks need; if it is \
         retired, pull here, delete that folder, and push.",
        remote.location,
        count(*sessions, "forgotten session")
    ))
}
