//! What may have been meant, when no session is of the project that was asked for.

use std::cmp::Reverse;

use strsim::normalized_damerau_levenshtein as likeness;

use super::{Folder, Project, Wanted};
use crate::{Archive, Error, Filter};

/// A project to suggest.
#[derive(Clone, Debug)]
pub struct Nearest {
    /// Its name.
    pub name: String,
    /// What to give a filter to get it.
    pub ask_for: String,
    /// Why it may be the very project, though that could not be told.
    pub doubt: Option<String>,
}

fn shared_depth(one: &Folder, other: &Folder) -> usize {
    one.key().split('/').zip(other.key().split('/')).take_while(|(one, other)| one == other).count()
}

/// The higher, the nearer: a name that is much alike, then a path that is, then any likeness of the name.
fn nearness(wanted: &Wanted, project: &Project) -> (u32, usize, u32) {
    let own = project.short_name.to_lowercase();
    let (name, depth) = match wanted {
        Wanted::Part(part) => (part.clone(), 0),
        Wanted::Folder { top, .. } => {
            let depth = project.group.roots.iter().map(|root| shared_depth(root, top)).max();
            (top.name().to_lowercase(), depth.unwrap_or(0))
        }
    };
    let is_namesake = wanted.checkout().is_some_and(|checkout| checkout.is_called(&own));
    let percent = if is_namesake { 100 } else { (likeness(&name, &own) * 100.0) as u32 };
    (if percent >= 60 { percent } else { 0 }, depth, percent)
}

impl Archive {
    /// `None` unless `filter` asks for a project that has no session at all, and there is another.
    #[doc(hidden)]
    pub fn nearest_project(&self, filter: &Filter) -> Result<Option<Nearest>, Error> {
        let Some(wanted) = &filter.project else { return Ok(None) };
        if let Some(checkout) = wanted.checkout() {
            self.compare(checkout)?;
        }
        let sessions = self.sessions(&Filter::default())?;
        if sessions.iter().any(|session| wanted.holds(session)) {
            return Ok(None);
        }
        // Of equals, the one that was used last.
        let projects = sessions.into_iter().filter_map(|session| session.project);
        let nearest = projects.min_by_key(|project| Reverse(nearness(wanted, project)));
        Ok(nearest.map(|project| {
            let has_path = project.group.roots.first().is_some_and(|root| root.spelled() == project.folder());
            let project = project.masked(self.secrets);
            let ask_for = if has_path { project.folder() } else { project.name() };
            let gap = wanted.checkout().and_then(|checkout| checkout.gap.as_ref());
            let doubt = gap.map(|gap| format!("It may be this one, but the remotes here are unknown: {gap}"));
            Nearest { name: project.name().into(), ask_for: ask_for.into(), doubt }
        }))
    }
}
