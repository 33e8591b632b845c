//! Compares the sessions in a client's databases with the catalog.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use xscript_agents::{Database, Entry, Found, Root, STREAMS, Stream};
use xscript_catalog::PlaceState;
use xscript_store::Check;

use super::{Survey, Surveyor};
use crate::pending::Reason;
use crate::streams::{Settled, Signature, identity_of, is_stream};
use crate::{Error, Pending, Problem, Scope};

/// The rows of so many of the latest sessions are compared even if their quick marks are as they were.
const MOST_WATCHED: usize = 8;
/// About what one turn adds.
const TURN_BYTES: u64 = 4096;

fn names_any_stream(scope: &Scope, root: &Root) -> bool {
    let Scope::Paths(paths) = scope else { return true };
    paths.iter().any(|path| path.strip_prefix(&root.path).is_ok_and(is_stream))
}

fn names_stream(scope: &Scope, root: &Root, stream: &Path) -> bool {
    let Scope::Paths(paths) = scope else { return true };
    paths.contains(&root.path.join(STREAMS)) || paths.contains(&root.path.join(stream))
}

/// A stream whose quick mark is as it was.
struct Quiet {
    found: Box<Found>,
    close_mark: i64,
}

fn changed_among(database: &Database, quiet: Vec<Quiet>, survey: &mut Survey) -> Vec<Quiet> {
    let streams: Vec<&Stream> = quiet.iter().filter_map(|it| it.found.stream.as_deref()).collect();
    let marks = database.close_marks(&streams).unwrap_or_else(|cause| {
        let holder = streams.first().and_then(|stream| stream.holders.last());
        survey.problems.push(Problem { path: holder.cloned().unwrap_or_default(), cause });
        Vec::new()
    });
    quiet.into_iter().zip(marks).filter(|(it, mark)| it.close_mark != *mark).map(|(it, _)| it).collect()
}

impl Surveyor<'_> {
    pub(super) fn streams(
        &self,
        root: &Root,
        scope: &Scope,
        survey: &mut Survey,
        observe: &mut dyn FnMut(&Root, &Entry),
    ) -> Result<(), Error> {
        let Some(database) = root.agent.description().database else { return Ok(()) };
        if !names_any_stream(scope, root) {
            return Ok(());
        }
        let signature = Signature::of(root);
        let mut listing = database.list(&root.path);
        let mut unseen = self.catalog.places_below(&root.path, Path::new(STREAMS))?;
        let troubles_before = survey.problems.len() + survey.pending.len();
        if !listing.unreadable.is_empty() {
            // Any session may still be in there, and so is not yet left only in an older form.
            listing.streams.retain(|stream| root.agent.layout().proper_path(&stream.relative).is_none());
        }
        let sessions = listing.streams.len() as u64;
        let (mut new, mut changed, mut quiet) = (Vec::new(), Vec::new(), Vec::new());
        for stream in listing.streams {
            let known = unseen.remove(stream.relative.as_os_str());
            let quick_mark = stream.quick_mark;
            let found =
                names_stream(scope, root, &stream.relative).then(|| Found::of_stream(root, stream)).flatten();
            let Some(entry) = found.map(|found| Entry::File(Box::new(found))) else { continue };
            observe(root, &entry);
            let Entry::File(found) = entry else { continue };
            match known {
                None => new.push(found),
                Some(PlaceState { stamp, check: Check::Whole, .. })
                    if (stamp.ctime, stamp.inode) == (quick_mark, identity_of(&found.metadata)) =>
                {
                    quiet.push(Quiet { found, close_mark: stamp.mtime });
                }
                Some(_) => changed.push(found),
            }
        }
        let settled = match (self.settled, scope) {
            (Some(Settled(roots)), Scope::All) => {
                Some(|| roots.lock().unwrap_or_else(PoisonError::into_inner))
            }
            _ => None,
        };
        if settled.is_none_or(|roots| roots().get(&root.path) == Some(&signature)) {
            quiet.sort_by_key(|it| Reverse(it.close_mark));
            quiet.truncate(MOST_WATCHED);
        }
        changed.extend(changed_among(database, quiet, survey).into_iter().map(|it| it.found));
        let pending =
            |found, reason, cost| Pending { cost, ..Pending::whole(found, Some(root.path.clone()), reason) };
        let new = new.into_iter().map(|found: Box<Found>| {
            let share = found.metadata.len() / sessions;
            pending(found, Reason::New, share)
        });
        let changed = changed.into_iter().map(|found| pending(found, Reason::Changed, TURN_BYTES));
        self.admit(new.chain(changed).collect(), survey)?;
        if listing.unreadable.is_empty() {
            let gone = unseen.into_keys().map(PathBuf::from).filter(|path| names_stream(scope, root, path));
            survey.missing.extend(gone.map(|path| (root.path.clone(), path)));
        }
        survey.problems.extend(listing.unreadable.into_iter().map(|(path, cause)| Problem { path, cause }));
        if let Some(roots) = settled
            && survey.problems.len() + survey.pending.len() == troubles_before
        {
            roots().insert(root.path.clone(), signature);
        }
        Ok(())
    }
}
