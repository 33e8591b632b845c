//! A report put into words, which the terminal and the browser both lay out.

mod roots;
mod text;
mod verdict;

use anyhow::Result;
use xscript_query::{Archive, Filter, Session, States};
use xscript_setup::Setup;
use xscript_text::printable;
use xscript_text::units::{bytes, count, since};

pub use self::roots::RootLine;
use self::roots::root_lines;
pub use self::text::{Span, Text, Tone};
pub use self::verdict::verdict;
use crate::report::Report;

pub struct Fact {
    pub label: &'static str,
    pub text: Text,
}

pub struct Summary {
    pub verdict: Text,
    /// What there is to say besides the agents' folders, the service first.
    pub facts: Vec<Fact>,
    pub roots: Vec<RootLine>,
    pub install: Option<String>,
    pub report: Report,
}

fn service_line(report: &Report) -> Text {
    let daemon = &report.daemon;
    let uptime = daemon.started.map_or(String::new(), |started| format!(" for {}", since(started)));
    let mut line = match (&daemon.service, daemon.running) {
        (Some(manager), true) => Text::new(Tone::Plain, format!("running{uptime} ({manager})")),
        (None, true) => Text::new(Tone::Plain, format!("running{uptime} (started by hand)")),
        (Some(manager), false) => Text::new(Tone::Alarm, format!("not running ({manager})")),
        (None, false) => Text::new(Tone::Caution, "not installed"),
    };
    if let Some(time) = report.last_capture {
        line.add(", ", Tone::Plain, format!("last capture {} ago", since(time)));
    }
    line
}

fn archive_line(setup: &Setup, report: &Report) -> String {
    let path = setup.show(&setup.settings.archive);
    let verified = match (report.verified, report.last_checked) {
        _ if report.census.room.is_none() => return format!("{path}  not made yet"),
        (Some(all), Some(last)) if last.duration_since(all).as_hours() >= 24 => {
            format!("last checked {} ago, all of it within {}", since(last), since(all))
        }
        (Some(all), _) => format!("verified {} ago", since(all)),
        (None, Some(last)) => format!("partly verified {} ago", since(last)),
        (None, None) => "not verified yet".to_owned(),
    };
    format!("{path}  {} stored in {}, {verified}", bytes(report.source_bytes), bytes(report.stored_bytes))
}

fn facts(setup: &Setup, report: &Report) -> Vec<Fact> {
    let plain = |label, text| Fact { label, text: Text::new(Tone::Plain, text) };
    let mut facts = vec![Fact { label: "Service", text: service_line(report) }];
    facts.push(plain("Archive", archive_line(setup, report)));
    if report.elsewhere > 0 {
        facts.push(plain("Pulled", format!("{} from other machines", count(report.elsewhere, "session"))));
    }
    let kin = setup.excluded_kin();
    let worktrees = kin.worktrees.iter().map(|worktree| setup.show(worktree));
    let clones = kin.repositories.iter().map(|name| format!("clones of {}", printable::line(name)));
    let also: Vec<String> = worktrees.chain(clones).collect();
    if !also.is_empty() {
        facts.push(plain("Excluded", format!("also {}", also.join(", "))));
    }
    facts.extend(report.remotes.iter().map(|remote| plain("Remote", remote.line())));
    facts.extend(report.briefs.iter().map(|briefs| plain("Briefs", briefs.line())));
    facts
}

impl Summary {
    pub fn of(setup: &Setup, report: Report) -> Summary {
        let is_unattended = report.daemon.service.is_none() && !report.daemon.running;
        Summary {
            verdict: verdict(&report),
            facts: facts(setup, &report),
            roots: root_lines(setup, &report),
            install: is_unattended.then(|| format!("{} install", setup.program())),
            report,
        }
    }

    pub fn tone(&self) -> Tone {
        let report = &self.report;
        if report.needs_attention {
            Tone::Alarm
        } else if !report.daemon.running || report.shrunk > 0 || report.pending_files > 0 {
            Tone::Caution
        } else {
            Tone::Safe
        }
    }

    /// The state of each session at this moment.
    pub fn states(&self) -> &States {
        &self.report.census.states
    }

    pub fn is_waiting(&self, session: &Session) -> bool {
        self.report.census.waiting.iter().any(|file| file.session == session.key())
    }

    /// The session as a page shows it: in the state that it is in now, and with no secret in its folder's name.
    pub fn shown(&self, archive: &Archive, mut session: Session) -> Session {
        session.state = session.state_by(self.states());
        session.with_masked_folders(archive.secrets())
    }

    /// Every session as a page shows it, newest first.
    pub fn sessions(&self, archive: &Archive) -> Result<Vec<Session>> {
        let all = archive.sessions(&Filter::default())?.into_iter();
        Ok(all.map(|session| self.shown(archive, session)).collect())
    }
}
