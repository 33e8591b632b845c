//! Where a restore puts the sessions of a project that has moved.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use xscript_index::SessionKey;

use crate::{Archive, Error, Filter, Folder, Move, Session, State};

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

pub fn of_sessions(archive: &Archive, named: &[Session], folder: &Path) -> Result<Vec<Move>, Error> {
    let all = archive.sessions(&Filter::default())?;
    Ok(named.iter().flat_map(|session| to_folder(session, folder, &all)).collect())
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
pub fn destinations(sessions: &[Session], given: &[Move], is_in_place: bool) -> HashMap<SessionKey, PathBuf> {
    let is_remembered = |it: &Session| {
        is_in_place && it.folder != it.cwd && matches!(it.state, State::Pruned | State::Elsewhere)
    };
    let moved = sessions.iter().filter(|session| covers(given, session) || is_remembered(session));
    moved.filter_map(|session| Some((session.key(), session.folder.as_ref()?.into()))).collect()
}

/// The folder that a client needs in order to list a session, unless its project is on this machine.
pub fn needed_folder(session: &Session) -> Option<&str> {
    let folder = session.folder.as_deref()?;
    // A worktree is often removed while its repository stays.
    let mut projects = session.project.iter().map(|project| project.folder());
    let has_project = projects.any(|project| folder.starts_with(project) && Path::new(project).is_dir());
    (!has_project && !session.is_subagent()).then_some(folder)
}
