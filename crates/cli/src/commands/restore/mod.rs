mod moves;
pub mod resume;
mod trouble;
mod view;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xscript_archive::{
    RestoredSession, Selection, SessionKey, Unfinished, Untold, announce, remember_moves, restore,
};
use xscript_health::problem;
use xscript_query::moves::{covers, destinations, needed_folder, of_sessions};
use xscript_query::{Filter, Move, Said, Session, State};

use self::view::Printer;
use crate::Outcome;
use crate::context::{Context, absolute};
use crate::filters::{Filters, note_nearest, real_folder};
use crate::outcome::usage_error;
use crate::output::progress::Progress;
use crate::output::{note, say, text};
use crate::reader::Reader;

/// With more sessions than this, each gets no paragraph of its own.
const MOST_DESCRIBED: usize = 10;

#[derive(Debug, clap::Args)]
#[command(override_usage = "xscriptd restore [OPTIONS] <SESSION...|FILTERS|--all|--map <OLD=NEW>>")]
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

/// It holds little of each session, since a restore of many needs the memory.
struct Chosen {
    request: xscript_archive::Restore,
    moves: Vec<Move>,
    /// If each restored one gets a paragraph: every session, in its state now and where the moves put it.
    described: Vec<Session>,
    /// Otherwise only this.
    needed_folders: HashMap<SessionKey, String>,
    why_nothing: &'static str,
    shrunk: usize,
}

fn is_granted(restored: &RestoredSession) -> bool {
    restored.requested && !restored.refused
}

impl Restore {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        if self.version.is_some() && self.sessions.len() > 1 {
            usage_error(&"--version takes one SESSION");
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
        let chosen = context.read(|reader| self.choose(context, reader, &filter, cwd.as_deref()))?;
        let restored = self.carry_out(context, &chosen)?;
        let troubles = restored.iter().map(|restored| trouble::print(context, restored));
        let worst = troubles.fold(Outcome::Done, Outcome::max);
        self.print(context, &restored, &chosen, cwd.as_deref())?;
        // Some sessions refused among others restored is not a failure of the whole.
        Ok(if restored.iter().any(is_granted) { worst.min(Outcome::NeedsAttention) } else { worst })
    }

    fn choose(
        &self,
        context: &Context,
        reader: &Reader,
        filter: &Filter,
        cwd: Option<&Path>,
    ) -> Result<Chosen> {
        let named: Vec<Session> = self.sessions.iter().map(|it| reader.session(it)).collect::<Result<_>>()?;
        let mut moves = match cwd {
            Some(folder) => of_sessions(&reader.query, &named, folder)?,
            None => self.map.clone(),
        };
        // So that they apply together, and not to what begins here afterwards.
        let said = Said::now(&context.settings.machine);
        moves.iter_mut().for_each(|step| step.said = Some(said.clone()));
        reader.query.assume_moves(&moves);
        let mut all = reader.current_sessions(&context.settings)?;
        let is_shrunk = self.filters.without_states()?.shrunk();
        let shrunk = all.iter().filter(|session| is_shrunk.matches(session)).count();
        if self.to.is_none() {
            self.take_up_unfinished(context, &mut all);
        }
        let matching = if self.filters.are_given() {
            reader.query.passing(filter, &all)?
        } else {
            all.iter().filter(|it| named.is_empty() && covers(&self.map, it)).collect()
        };
        if matching.is_empty() {
            note_nearest(&reader.query, filter)?;
        }
        let keys: Vec<_> = named.iter().chain(matching).map(Session::key).collect();
        let mut folders = destinations(&all, &moves, self.to.is_none());
        // A session that names no folder has no move.
        if let Some(folder) = cwd {
            folders.extend(keys.iter().map(|key| (key.clone(), folder.to_owned())));
        }
        let selection = match (self.version.or(reader.cited_version(&self.sessions)?), &keys[..]) {
            _ if self.all && !self.filters.are_given() => Selection::All,
            (Some(number), [key]) => Selection::Version(key.clone(), number),
            _ => Selection::Sessions(keys),
        };
        let request = xscript_archive::Restore {
            selection,
            to: self.to.as_deref().map(absolute).transpose()?,
            folders,
            programs: resume::installed_clients(),
            force: self.force,
            keep_newest: self.sessions.is_empty(),
            dry_run: self.dry_run,
        };
        let why_nothing = self.why_nothing(&all);
        let needed = all.iter().filter_map(|it| Some((it.key(), needed_folder(it)?.to_owned())));
        let (needed_folders, described) = match named.len() {
            1..=MOST_DESCRIBED => (HashMap::new(), all),
            _ => (needed.collect(), Vec::new()),
        };
        Ok(Chosen { request, moves, described, needed_folders, why_nothing, shrunk })
    }

    /// Gives a half restored session the state that it had, if that is asked for.
    fn take_up_unfinished(&self, context: &Context, sessions: &mut [Session]) {
        let unfinished = Unfinished::read(&context.settings.archive);
        for session in sessions {
            match unfinished.state_before(&session.key()) {
                Some(State::Pruned) if self.filters.pruned => session.state = State::Pruned,
                Some(State::Shrunk) if self.filters.shrunk => session.state = State::Shrunk,
                _ => {}
            }
        }
    }

    fn carry_out(
        &self,
        context: &Context,
        Chosen { request, moves, .. }: &Chosen,
    ) -> Result<Vec<RestoredSession>> {
        context.maintain(|archive| {
            let restored = restore(archive, request, &Progress::new())?;
            if self.dry_run {
                return Ok(restored);
            }
            for Untold { agent, cause } in announce(archive, request, &restored) {
                let client = agent.description().title;
                let cause = text::line(&cause.to_string());
                note!("{client}'s picker may not list it until it has been resumed once: {cause}");
            }
            if self.to.is_none()
                && restored.iter().any(is_granted)
                && let Err(error) = remember_moves(archive, moves)
            {
                note!("Cannot remember where the project has moved to: {}", text::line(&error.to_string()));
            }
            Ok(restored)
        })
    }

    fn print(
        &self,
        context: &Context,
        restored: &[RestoredSession],
        chosen: &Chosen,
        moved_to: Option<&Path>,
    ) -> Result<()> {
        let are_named = !self.sessions.is_empty();
        let printer = Printer { context, dry_run: self.dry_run, are_named, to: self.to.as_deref(), moved_to };
        if restored.is_empty() {
            say!("Nothing to restore{}.", chosen.why_nothing)?;
        } else if chosen.described.is_empty() {
            printer.summary(restored)?;
            let back = restored.iter().filter(|it| it.in_place).filter_map(|it| it.session.as_ref());
            moves::note_missing(
                context,
                back.filter_map(|key| Some(chosen.needed_folders.get(key)?.as_str())),
            );
        } else {
            for restored in restored.iter().rev().filter(|restored| !restored.refused) {
                if let Some(session) = chosen.described.iter().find(|it| Some(it.key()) == restored.session) {
                    printer.session(restored, session)?;
                }
            }
        }
        if !self.dry_run {
            resume::print_reopening(context, restored)?;
        }
        if self.filters.pruned && !self.filters.shrunk && chosen.shrunk > 0 {
            let problem = problem::shrunk(chosen.shrunk).addressed(context);
            note!("{} --pruned leaves such sessions alone. Fix: {}", problem.what, problem.fix);
        }
        Ok(())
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
}
