//! The project that a filter asks for.

use std::path::Path;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::checkout::repository_at;
use super::{Checkout, Folder, top_of};
use crate::Session;

#[derive(Clone, Debug)]
pub(crate) enum Wanted {
    Folder {
        folder: Folder,
        top: Folder,
        checkout: Option<Arc<Checkout>>,
        /// Whether other projects count too, if they lie below it.
        with_all_below: bool,
    },
    /// In lower case.
    Part(String),
}

impl Wanted {
    pub(crate) fn new(text: &str) -> Wanted {
        let text: String = text.nfc().collect();
        match Folder::is_absolute(&text) {
            true => Wanted::Folder {
                top: top_of(&text),
                folder: Folder::new(&text),
                checkout: None,
                with_all_below: true,
            },
            false => Wanted::Part(text.to_lowercase()),
        }
    }

    /// If the path is in a repository on this machine, all sessions of that count too.
    pub(crate) fn with_repository(path: &str, wants_all_below: bool) -> Wanted {
        let mut wanted = Wanted::new(path);
        if let Wanted::Folder { checkout, with_all_below, .. } = &mut wanted
            && path.starts_with('/')
        {
            *checkout = Checkout::around(Path::new(path)).map(Arc::new);
            let is_mounted = checkout.iter().flat_map(|it| &it.folders).any(Folder::is_mount_point);
            *with_all_below = wants_all_below && !is_mounted;
        }
        wanted
    }

    pub(crate) fn checkout(&self) -> Option<&Checkout> {
        match self {
            Wanted::Folder { checkout, .. } => checkout.as_deref(),
            Wanted::Part(_) => None,
        }
    }

    /// `Archive::compare` must come first, for a repository to be known by its commits.
    pub(crate) fn holds(&self, session: &Session) -> bool {
        let Some(project) = &session.project else { return false };
        let former = session.cwd.iter().filter(|cwd| !project.group.ceded.contains(&top_of(cwd)));
        let mut paths = former.chain(&session.folder).map(String::as_str);
        match self {
            Wanted::Folder { folder, with_all_below: true, .. }
                if paths.any(|path| Folder::new(path).below(folder).is_some()) =>
            {
                true
            }
            Wanted::Folder { checkout: Some(checkout), .. } => checkout.holds(session),
            Wanted::Folder { top, with_all_below: true, .. } => project.group.roots.contains(top),
            Wanted::Folder { top, .. } => {
                // This folder is in no repository, so one below it is none of its copies.
                let has_own_repository = |path: &String| {
                    let folder = Folder::new(path);
                    let mut between = folder.ancestors().take_while(|it| it != top);
                    folder.below(top).is_some() && between.any(|it| repository_at(&it).is_some())
                };
                project.group.roots.contains(top)
                    && !project.group.left.contains(top)
                    && !session.folder.as_ref().is_some_and(has_own_repository)
            }
            Wanted::Part(part) => paths
                .chain([project.name()])
                .any(|text| text.nfc().collect::<String>().to_lowercase().contains(part)),
        }
    }
}
