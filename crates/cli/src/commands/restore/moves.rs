//! Projects that are no longer where their sessions were written.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use xscript_archive::SessionKey;
use xscript_query::{Archive, Filter, Folder, Move, Said, Session, State};

use crate::context::Context;
use crate::filters::real_folder;
use crate::output::units::count;
use crate::output::{note, text};

const MOST_NAMED: usize = 8;

/// Reads `OLD=NEW`. The shell leaves a `~` after the `=` alone.
pub fn parse(text: &str) -> Result<Move, String> {
    let expanded = |path: &str| match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    };
    let (old, new) = text.rsplit_once('=').filter(|(_, new)| !new.is_empty()).ok_or("write it as OLD=NEW")?;
    let old = expanded(old).to_string_lossy().into_owned();
    if !(old.starts_with(['/', '\\']) || old.get(1..2) == Some(":")) {
        return Err("give OLD as a whole path, as `xscriptd stats --by project --json` shows it".into());
    }
    let new = real_folder(&expanded(new)).map_err(|error| error.to_string())?;
    Ok(Move { old, new: new.to_string_lossy().into_owned(), ..Move::default() })
}

/// What `--cwd` says: that the session's project has moved, and nothing of other projects below its folder. It speaks only
/// for the session while that folder is still there, or if it is one that sessions of any project begin in.
fn to_folder(session: &Session, folder: &Path, all: &[Session]) -> Vec<Move> {
    let Some(old) = session.folder.clone() else { return Vec::new() };
    let is_common = Folder::new(&old).is_home_or_above() || Folder::new(&old).is_mount_point();
    let is_alone = is_common || Path::new(&old).is_dir();
    let whole = Move { old, new: folder.to_string_lossy().into_owned(), ..Move::default() };
    if is_alone {
        return vec![Move { session: Some(session.id.clone()), ..whole }];
    }
    let kin = all.iter().filter(|other| other.project_name() == session.project_name());
    let folders: BTreeSet<&String> = kin.filter_map(|other| other.folder.as_ref()).collect();
    let exactly = |old: &String| {
        Some(Move { old: old.clone(), new: whole.applied_to(old)?, exact: true, ..Move::default() })
    };
    folders.into_iter().filter_map(exactly).collect()
}

/// What `--cwd` says of the sessions that were named.
pub fn of_sessions(archive: &Archive, named: &[Session], folder: &Path) -> Result<Vec<Move>> {
    let all = archive.sessions(&Filter::default())?;
    Ok(named.iter().flat_map(|session| to_folder(session, folder, &all)).collect())
}

/// Marks moves as those of this command, so that they apply together, and not to what begins here afterwards.
pub fn date(context: &Context, moves: &mut [Move]) {
    let said = Said::now(&context.settings.machine);
    moves.iter_mut().for_each(|step| step.said = Some(said.clone()));
}

pub fn covers(moves: &[Move], session: &Session) -> bool {
    let is_for_it = |step: &&Move| step.session.as_ref().is_none_or(|only| *only == session.id);
    let is_moved = |step: &Move| session.cwd.iter().any(|cwd| step.applied_to(cwd).is_some());
    let has_arrived = |step: &Move| {
        session
            .folder
            .iter()
            .any(|it| session.cwd.as_ref() != Some(it) && Path::new(it).starts_with(&step.new))
    };
    moves.iter().filter(is_for_it).any(|step| is_moved(step) || has_arrived(step))
}

/// Where the sessions go whose project has moved. A remembered move neither takes a session from where its client has
/// it, nor changes the layout of a copy.
pub fn folders(sessions: &[Session], given: &[Move], is_in_place: bool) -> HashMap<SessionKey, PathBuf> {
    let is_remembered = |it: &Session| {
        is_in_place && it.folder != it.cwd && matches!(it.state, State::Pruned | State::Elsewhere)
    };
    let moved = sessions.iter().filter(|session| covers(given, session) || is_remembered(session));
    moved.filter_map(|session| Some((session.key(), session.folder.as_ref()?.into()))).collect()
}

/// The flag that takes a folder of another home to the same place in this one, if that exists.
fn proposal(context: &Context, folder: &str) -> Option<String> {
    let starts = folder.match_indices(['/', '\\']).map(|(slash, _)| slash).filter(|&slash| slash > 0);
    let is_here = |&slash: &usize| context.home.join(folder[slash + 1..].replace('\\', "/")).is_dir();
    let old = &folder[..starts.into_iter().find(is_here)?];
    text::shell_word(&format!("{old}={}", context.home.to_str()?))
}

/// Says which of the restored sessions' projects are not on this machine.
pub fn note_missing<'a>(context: &Context, restored: impl Iterator<Item = &'a Session>) {
    let mut missing: BTreeMap<&str, usize> = BTreeMap::new();
    for session in restored.filter(|session| !session.is_subagent()) {
        // A worktree is often removed while its repository stays.
        let has_project = session.project.as_ref().is_some_and(|project| {
            session.folder.as_ref().is_some_and(|it| it.starts_with(project.folder()))
                && Path::new(project.folder()).is_dir()
        });
        if let Some(folder) =
            session.folder.as_deref().filter(|folder| !has_project && !Path::new(folder).is_dir())
        {
            *missing.entry(folder).or_default() += 1;
        }
    }
    let Some(first) = missing.keys().next() else { return };
    note!("\nThese project folders are not on this machine, so no client will list their sessions:");
    for (folder, sessions) in missing.iter().take(MOST_NAMED) {
        note!("  {}  ({})", text::line(folder), count(*sessions, "session"));
    }
    if missing.len() > MOST_NAMED {
        note!("  and {} more", missing.len() - MOST_NAMED);
    }
    let mut flags: Vec<String> = missing.keys().filter_map(|folder| proposal(context, folder)).collect();
    flags.sort();
    flags.dedup();
    if flags.is_empty() {
        flags.push(format!("{}=NEW_FOLDER", text::shell_word(first).unwrap_or("OLD_FOLDER".into())));
    }
    note!("Say where they are now:  {} restore --map {}", context.program(), flags.join(" --map "));
    if missing.values().sum::<usize>() == 1 {
        note!("Or move this session alone: restore it again with --cwd DIR.");
    }
}

/// A folder that does not exist may have been mistyped, and is not remembered.
pub fn remember(context: &Context, moves: &[Move]) -> Result<()> {
    // A subfolder or a worktree of a project may be gone.
    let is_real = |step: &Move| Path::new(&step.new).is_dir();
    let real = moves.iter().filter(|step| is_real(step) || (step.exact && moves.iter().any(is_real)));
    let lines: String = real.map(Move::line).collect();
    if lines.is_empty() {
        return Ok(());
    }
    let stored = context.maintain(|archive| Ok(archive.store().add_moves(lines.as_bytes())))?;
    if let Err(error) = stored {
        note!("Cannot remember where the project has moved to: {}", text::line(&error.to_string()));
    }
    Ok(())
}
