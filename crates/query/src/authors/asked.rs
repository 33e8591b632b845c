//! What `why` can be asked about: a commit or some lines, a range of commits, or a folder.

use std::path::Path;

use xscript_git::Repository;

use super::subject::{Subject, of_git, resolved, unusable};
use crate::{Checkout, Error};

/// Far more than a pull request has.
const MOST_COMMITS: usize = 500;
const MOST_FILES: usize = 5000;

#[derive(Debug)]
pub struct Asked {
    /// For the top of a page.
    pub heading: String,
    /// One for each commit of a range, oldest first.
    pub subjects: Vec<Subject>,
    /// Whether it is a range or a folder, which gets one page for all its sessions.
    pub is_wide: bool,
    pub checkout: Option<Checkout>,
}

fn of_range(text: &str, repository: &Repository) -> Result<Option<Vec<Subject>>, Error> {
    let Some((base, tip)) = text.split_once("...").or(text.split_once("..")) else { return Ok(None) };
    let called =
        |name: &str| repository.commit_called(if name.is_empty() { "HEAD" } else { name }).map_err(of_git);
    let (base, tip) = match (called(base)?, called(tip)?) {
        (Some(base), Some(tip)) => (base, tip),
        (None, None) => return Ok(None),
        // `../cart.rs` is a mistyped path.
        _ if base.ends_with('/') || tip.starts_with('/') => return Ok(None),
        (found, _) => {
            let unknown = if found.is_none() { base } else { tip };
            return Err(unusable(format!(
                "cannot tell of {text}: git knows no commit {unknown}; `git branch --all` lists the branches"
            )));
        }
    };
    let hashes = repository.commits_between(&base, &tip).map_err(of_git)?;
    if hashes.is_empty() || hashes.len() > MOST_COMMITS {
        return Err(unusable(format!(
            "cannot tell of {text}: it has {} commits; give the base first, and a range of 1 to {MOST_COMMITS}",
            hashes.len()
        )));
    }
    let commits = hashes.iter().filter_map(|hash| repository.commit(hash).map_err(of_git).transpose());
    commits.map(|commit| Ok(Subject::of_commit(commit?))).collect::<Result<_, _>>().map(Some)
}

fn of_folder(text: &str, folder: &Path) -> Result<Subject, Error> {
    let Some(repository) = Repository::around(folder) else {
        return Err(unusable(format!(
            "cannot tell who wrote the folder {text}: it is in no git repository; give a file"
        )));
    };
    let paths = repository.files_below(folder).map_err(of_git)?;
    if paths.is_empty() || paths.len() > MOST_FILES {
        return Err(unusable(format!(
            "cannot tell who wrote the folder {text}: git tracks {} files in it; give one with 1 to {MOST_FILES}",
            paths.len()
        )));
    }
    let mut subject = Subject { heading: text.into(), ..Subject::of_files(repository.top(), paths) };
    match repository.commits_below(folder, MOST_COMMITS) {
        Ok(commits) => subject.commits = commits,
        Err(gap) => subject.gap = Some(gap),
    }
    Ok(subject)
}

impl Asked {
    /// Reads `COMMIT`, `A..B`, `FOLDER` or `PATH[:LINE[-LINE]]`, as typed in the real folder `here`.
    pub fn parse(text: &str, here: &Path) -> Result<Asked, Error> {
        Asked::parse_within(text, here, Path::new("/"))
    }

    /// For a model, which must not learn what is in a file that its client would not let it read.
    pub fn parse_confined(text: &str, here: &Path) -> Result<Asked, Error> {
        let repository = Repository::around(here);
        let asked = Asked::parse_within(text, here, repository.as_ref().map_or(here, Repository::top))?;
        let is_of_commits = asked.subjects.iter().all(|subject| subject.is_commit);
        Ok(if is_of_commits { asked } else { Asked { heading: text.to_owned(), ..asked } })
    }

    fn parse_within(text: &str, here: &Path, top: &Path) -> Result<Asked, Error> {
        let text = if text.is_empty() { "." } else { text };
        let path = resolved(&here.join(text));
        let repository = Repository::bare_around(here).or_else(|| Repository::around(here));
        // A branch may have the name of a folder, and then it is the one that is meant, as it is to git.
        let is_commit =
            || repository.as_ref().is_some_and(|it| matches!(it.commit_called(text), Ok(Some(_))));
        if path.is_dir() && path.starts_with(top) && !is_commit() {
            let subjects = vec![of_folder(text, &path)?];
            return Ok(Asked {
                heading: text.into(),
                subjects,
                is_wide: true,
                checkout: Checkout::around(&path),
            });
        }
        if let Some(repository) = &repository
            && !path.exists()
            && let Some(subjects) = of_range(text, repository)?
        {
            let heading = format!("{text}: {}", xscript_text::units::count(subjects.len(), "commit"));
            return Ok(Asked { heading, subjects, is_wide: true, checkout: Checkout::around(here) });
        }
        let mut subject = Subject::parse_within(text, here, top)?;
        if subject.is_commit && path.is_dir() {
            subject.heading = format!("The commit {text}, and not the folder {text}/: {}", subject.heading);
        }
        Ok(Asked {
            heading: subject.heading.clone(),
            subjects: vec![subject],
            is_wide: false,
            checkout: None,
        })
    }
}
