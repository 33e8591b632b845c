//! `xscriptd restore`

mod moves;
pub mod resume;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use xscript_agents::STREAMS;
use xscript_archive::{Action, Displaced, Refusal, RestoredFile, RestoredSession, Selection};
use xscript_health::problem;
use xscript_query::{Agent, Move, Session, State};

use self::resume::is_written;
use crate::Outcome;
use crate::context::{Context, absolute};
use crate::filters::{Filters, real_folder};
use crate::output::progress::Progress;
use crate::output::sessions::title;
use crate::output::units::{agreeing, bytes, count};
use crate::output::{note, say, text};

/// With more sessions than this, each gets no paragraph of its own.
const MOST_DESCRIBED: usize = 10;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true).args(Filters::NAMES))]
pub struct Restore {
    /// The sessions
    #[arg(group = "what", value_name = "SESSION", conflicts_with = "all", conflicts_with_all = Filters::NAMES)]
    sessions: Vec<String>,
    /// Every archived file
    #[arg(long, group = "what", conflicts_with_all = ["pruned", "shrunk"])]
    all: bool,
    /// Write under this folder, laid out as a home, and not in place
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// This version of the transcript, with the sidecars of that time
    #[arg(long, value_name = "N", conflicts_with = "all", conflicts_with_all = Filters::NAMES)]
    version: Option<usize>,
    /// The folder that the project has moved to; this is remembered
    #[arg(long, value_name = "DIR", conflicts_with = "all", conflicts_with_all = Filters::NAMES)]
    cwd: Option<PathBuf>,
    /// Projects at or below OLD are now at NEW; this is remembered, and alone it restores their sessions
    #[arg(long, group = "what", value_name = "OLD=NEW", value_parser = moves::parse, conflicts_with = "cwd")]
    map: Vec<Move>,
    /// Replace a file that differs, after archiving it
    #[arg(long)]
    force: bool,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    filters: Filters,
}

/// Reports what went wrong with a session's files, and how bad that is.
fn print_trouble(context: &Context, restored: &RestoredSession) -> Outcome {
    let mut outcome = if restored.refused { Outcome::Failed } else { Outcome::Done };
    for file in &restored.files {
        let is_stream = file.path.starts_with(restored.root.path.join(STREAMS)) && restored.in_place;
        let path = match &restored.session {
            Some(session) if is_stream => text::line(&session.id),
            _ => context.show(&file.path),
        };
        let message = match &file.action {
            Action::Refused(Refusal::Differs) if is_stream => format!(
                "did not restore {path}: the client has a session of that id that lacks some of its turns; --force \
                 archives that one and replaces it"
            ),
            Action::Refused(Refusal::Differs) => {
                format!(
                    "did not restore {path}: a different file is there; --force archives that one and replaces it"
                )
            }
            Action::Refused(Refusal::InUse) => {
                format!("did not restore {path}: a client has the session open; close it first")
            }
            Action::Refused(Refusal::LiesElsewhere(other)) => format!(
                "did not restore {path}: the session lies at {}, and with two copies the client finds neither; \
                 resume that one, or move it away first",
                context.show(other)
            ),
            Action::Refused(Refusal::Failed(cause)) => {
                format!("did not restore {path}: {}", text::line(cause))
            }
            _ if file.lost > 0 => format!(
                "{path} is incomplete: the archive is damaged, and {} of its {} could not be read and are filled with \
                 NUL bytes; see `xscriptd verify --repair`",
                bytes(file.lost),
                bytes(file.bytes)
            ),
            _ => continue,
        };
        note!("{message}");
        outcome = outcome.max(Outcome::NeedsAttention);
    }
    let differs =
        restored.files.first().is_some_and(|it| matches!(it.action, Action::Refused(Refusal::Differs)));
    if let Some(sentence) = displaced(restored, "That would take").filter(|_| differs) {
        note!("{sentence}");
    }
    if let Some((step, document)) = restored.next_step.as_ref().zip(restored.files.first()) {
        let step = step.replace("FILE", &context.shell_path(&document.path));
        note!(
            "{} holds the session, which its client has yet to import: {step}.",
            context.show(&document.path)
        );
        outcome = outcome.max(Outcome::NeedsAttention);
    }
    let client = restored.root.agent.description().title;
    if let Some((session, number)) = restored.session.as_ref().zip(restored.forked_version) {
        note!(
            "a restored fork points into version {number} of {}, which was rewritten later; {client} may not resume the \
             fork until you restore it by itself with --force, which puts that version in place",
            text::line(&session.id)
        );
        outcome = outcome.max(Outcome::NeedsAttention);
    }
    for rollout in &restored.missing_ancestors {
        note!(
            "a restored thread continues the rollout {}, which is not in the archive; {client} cannot resume it without \
             that file, so `xscriptd import` a backup that has it",
            text::line(rollout)
        );
        outcome = outcome.max(Outcome::NeedsAttention);
    }
    outcome
}

/// Says how many turns a replacement takes out of the client's copy, and where they are kept.
fn displaced(restored: &RestoredSession, verb: &str) -> Option<String> {
    let (Displaced { turns, version }, session) = restored.displaced.zip(restored.session.as_ref())?;
    let id = text::line(&session.id);
    let place = match version {
        Some(number) => format!("version {number}: `xscriptd show {id}@{number}`"),
        None => format!("a version: `xscriptd versions {id}`"),
    };
    let them = agreeing(turns, "it", "them");
    Some(format!(
        "{verb} {} out of the client's copy. The archive keeps {them} as {place}.",
        count(turns, "newer turn")
    ))
}

fn print_other_versions(restored: &RestoredSession) -> std::io::Result<()> {
    let told = restored.displaced.and_then(|it| it.version);
    let others = restored.other_versions.iter().filter(|number| Some(**number) != told);
    let numbers: Vec<String> = others.map(ToString::to_string).collect();
    let Some(session) = restored.session.as_ref().filter(|_| !numbers.is_empty()) else { return Ok(()) };
    say!(
        "{} {} {} turns that the restored one lacks: see `xscriptd versions {}`, and restore with --version.",
        agreeing(numbers.len(), "Version", "Versions"),
        numbers.join(", "),
        agreeing(numbers.len(), "holds", "hold"),
        text::line(&session.id)
    )
}

impl Restore {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        if self.version.is_some() && self.sessions.len() > 1 {
            super::usage_error(&"--version takes one SESSION");
        }
        let filter = self.filters.filter()?;
        let cwd = self.cwd.as_deref().map(real_folder).transpose()?;
        if let Some(wrong) = self.map.iter().find(|step| self.to.is_none() && !Path::new(&step.new).is_dir())
        {
            anyhow::bail!(
                "cannot map projects to {}: there is no such folder; make it, or correct --map",
                text::line(&wrong.new)
            );
        }
        let mut given = self.map.clone();
        let (sessions, keys, cited_version) = context.read(|reader| {
            if let Some(folder) = &cwd {
                let named: Vec<Session> =
                    self.sessions.iter().map(|it| reader.session(it)).collect::<Result<_>>()?;
                given = moves::of_sessions(&reader.query, &named, folder)?;
            }
            moves::date(context, &mut given);
            reader.query.assume_moves(&given);
            let mut sessions = reader.current_sessions(&context.settings)?;
            // A name goes back to the client, so it must be the real one.
            for session in sessions.iter_mut().filter(|session| session.name.is_some()) {
                session.name = reader.query.index().session(&session.key())?.and_then(|row| row.name);
            }
            let matching = match self.filters.are_given() {
                true => reader.query.passing(&filter, &sessions)?,
                false => sessions
                    .iter()
                    .filter(|it| self.sessions.is_empty() && moves::covers(&self.map, it))
                    .collect(),
            };
            if matching.is_empty() {
                crate::filters::note_nearest(&reader.query, &filter)?;
            }
            let matching = matching.into_iter().map(|session| Ok(session.key()));
            let named = self.sessions.iter().map(|wanted| Ok(reader.session(wanted)?.key()));
            let keys: Vec<_> = named.chain(matching).collect::<Result<_>>()?;
            Ok((sessions, keys, reader.cited_version(&self.sessions)?))
        })?;
        let selection = match (self.version.or(cited_version), &keys[..]) {
            _ if self.all && !self.filters.are_given() => Selection::All,
            (Some(number), [key]) => Selection::Version(key.clone(), number),
            _ => Selection::Sessions(keys.clone()),
        };
        let mut folders = moves::folders(&sessions, &given, self.to.is_none());
        // A session that names no folder has no move.
        if let Some(folder) = &cwd {
            folders.extend(keys.iter().map(|key| (key.clone(), folder.clone())));
        }
        let request = xscript_archive::Restore {
            selection,
            to: self.to.as_deref().map(absolute).transpose()?,
            folders,
            programs: resume::importing_clients(),
            force: self.force,
            keep_newest: self.sessions.is_empty(),
            dry_run: self.dry_run,
        };
        let restored =
            context.maintain(|archive| xscript_archive::restore(archive, &request, &Progress::new()))?;
        if !self.dry_run {
            resume::announce(&restored, &sessions, &request.folders);
        }
        if !self.dry_run && self.to.is_none() && restored.iter().any(|it| it.requested && !it.refused) {
            moves::remember(context, &given)?;
        }
        let outcomes: Vec<Outcome> =
            restored.iter().map(|restored| print_trouble(context, restored)).collect();
        if restored.is_empty() {
            say!("Nothing to restore{}.", self.why_nothing(&sessions))?;
        } else if self.sessions.is_empty() || self.sessions.len() > MOST_DESCRIBED {
            self.print_summary(context, &restored)?;
            let back: HashSet<_> =
                restored.iter().filter(|it| it.in_place).filter_map(|it| it.session.as_ref()).collect();
            moves::note_missing(context, sessions.iter().filter(|session| back.contains(&session.key())));
        } else {
            for restored in restored.iter().rev().filter(|restored| !restored.refused) {
                let session = sessions.iter().find(|session| Some(session.key()) == restored.session);
                session.map_or(Ok(()), |session| {
                    self.print_session(context, restored, session, cwd.as_deref())
                })?;
            }
        }
        if !self.dry_run {
            resume::print_reopening(context, &restored)?;
        }
        self.note_shrunk_left_out(context, &sessions)?;
        // Some sessions refused among others restored is not a failure of the whole.
        let any_restored = restored.iter().any(|restored| restored.requested && !restored.refused);
        let worst = outcomes.into_iter().max().unwrap_or(Outcome::Done);
        Ok(if any_restored { worst.min(Outcome::NeedsAttention) } else { worst })
    }

    fn why_nothing(&self, sessions: &[Session]) -> &'static str {
        let has_none = |state| sessions.iter().all(|session| session.state != state);
        match (self.filters.pruned, self.filters.shrunk) {
            (true, false) if has_none(State::Pruned) => ": no session is pruned",
            (false, true) if has_none(State::Shrunk) => ": no session has shrunk",
            _ if self.filters.are_given() => ": no session matches",
            _ if !self.map.is_empty() => ": no session was in a folder that --map names",
            _ => "",
        }
    }

    fn note_shrunk_left_out(&self, context: &Context, sessions: &[Session]) -> Result<()> {
        let filter = self.filters.without_states()?.shrunk();
        let shrunk = sessions.iter().filter(|session| filter.matches(session)).count();
        if self.filters.pruned && !self.filters.shrunk && shrunk > 0 {
            let problem = problem::shrunk(shrunk).addressed(context);
            note!("{} --pruned leaves such sessions alone. Fix: {}", problem.what, problem.fix);
        }
        Ok(())
    }

    fn verb(&self) -> &'static str {
        if self.dry_run { "Would restore" } else { "Restored" }
    }

    fn print_displaced(&self, restored: &RestoredSession) -> std::io::Result<()> {
        let verb = if self.dry_run { "That would take" } else { "That took" };
        displaced(restored, verb).map_or(Ok(()), |sentence| say!("{sentence}"))
    }

    fn print_files(&self, context: &Context, restored: &[RestoredSession]) -> Result<()> {
        for file in
            restored.iter().flat_map(|restored| &restored.files).filter(is_written).filter(|_| self.dry_run)
        {
            say!(
                "  {} {}",
                if matches!(file.action, Action::Created) { "create " } else { "replace" },
                context.show(&file.path)
            )?;
        }
        Ok(())
    }

    fn print_summary(&self, context: &Context, restored: &[RestoredSession]) -> Result<()> {
        self.print_files(context, restored)?;
        let files = || restored.iter().flat_map(|restored| &restored.files);
        let sessions = restored
            .iter()
            .filter(|it| it.session.is_some() && it.files.iter().any(|file| is_written(&file)))
            .count();
        let (written, size) =
            (files().filter(is_written).count(), files().filter(is_written).map(|file| file.bytes).sum());
        let place = self.to.as_ref().map_or("in place".to_owned(), |to| format!("to {}", context.show(to)));
        say!(
            "{} {} {place}: {}, {}.",
            self.verb(),
            count(sessions, "session"),
            count(written, "file"),
            bytes(size)
        )?;
        let there = files().filter(|file| matches!(file.action, Action::Identical | Action::Kept)).count();
        if there > 0 {
            say!("{} {} there already.", count(there, "file"), agreeing(there, "was", "were"))?;
        }
        for &agent in Agent::ALL {
            let of_agent = restored.iter().filter(|it| it.root.agent == agent);
            let remarks: Vec<&String> = of_agent.filter_map(|it| it.remarks.first()).collect();
            if let Some(first) = remarks.first() {
                say!(
                    "The first of {}: {}",
                    count(remarks.len(), &format!("{agent} session")),
                    text::line(first)
                )?;
            }
        }
        for restored in restored.iter().filter(|it| !it.refused) {
            self.print_displaced(restored)?;
            if restored.requested {
                print_other_versions(restored)?;
            }
        }
        if self.to.is_none() && !self.dry_run && sessions > 0 {
            say!("`xscriptd restore ID` prints the command that resumes one.")?;
            if !self.sessions.is_empty() {
                return Ok(());
            }
            let commands: BTreeSet<&str> =
                restored.iter().filter_map(|it| it.root.agent.description().continue_command).collect();
            for command in commands {
                say!("`{command}` still opens the session that it did, in each project that had one.")?;
            }
        }
        Ok(())
    }

    fn print_session(
        &self,
        context: &Context,
        restored: &RestoredSession,
        session: &Session,
        moved_to: Option<&Path>,
    ) -> Result<()> {
        let written: Vec<&RestoredFile> = restored.files.iter().filter(is_written).collect();
        let name = format!("{} \"{}\"", text::line(&session.id), title(session));
        let size = format!(
            "{}, {}",
            count(written.len(), "file"),
            bytes(written.iter().map(|file| file.bytes).sum())
        );
        match (restored.requested, written.is_empty()) {
            (false, true) => return Ok(()),
            (false, false) => say!("{} {name}, which goes with it: {size}.", self.verb())?,
            (true, true) => say!("{name} is there already.")?,
            (true, false) => say!("{} {name}: {size}.", self.verb())?,
        }
        self.print_files(context, std::slice::from_ref(restored))?;
        let transcript = restored.transcript.as_ref().map(|transcript| restored.root.path.join(transcript));
        if let Some(path) = transcript.filter(|path| restored.requested && !self.dry_run && path.exists()) {
            say!("  {}", context.show(&path))?;
        }
        restored.remarks.iter().try_for_each(|remark| say!("{}", text::line(remark)))?;
        if let Some(old) = restored.moved_from.iter().min_by_key(|path| path.components().count()) {
            say!("  moved from {}", context.show(old))?;
        }
        self.print_displaced(restored)?;
        let has_replaced = written.iter().any(|file| matches!(file.action, Action::Replaced));
        if has_replaced && restored.displaced.is_none() && !self.dry_run {
            say!("What was there is kept as a version.")?;
        }
        if !restored.requested {
            return Ok(());
        }
        print_other_versions(restored)?;
        let cwd = moved_to.map(|cwd| cwd.to_string_lossy().into_owned()).or(session.folder.clone());
        if let Some(command) = restored
            .transcript
            .as_deref()
            .and_then(|transcript| {
                resume::command(context, &restored.root, transcript, session, cwd.as_deref())
            })
            .filter(|_| restored.in_place && !self.dry_run)
        {
            say!("\nResume it:\n  {command}")?;
            match moved_to {
                Some(folder) if !folder.is_dir() => {
                    note!("Its project folder is not on this machine; check the folder given to --cwd.")
                }
                Some(_) => {}
                None => moves::note_missing(context, [session].into_iter()),
            }
            if let Some(command) = session.agent.description().continue_command {
                note!(
                    "Its time until cleanup starts again, and it is now the session that `{command}` picks there."
                );
            }
        }
        Ok(())
    }
}
