//! The code that is asked about: a commit, or some lines of a file.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use xscript_git::{Blamed, Commit, Repository};
use xscript_index::LineDigest;

use crate::{Checkout, Error, Reference};

/// Far larger than any file that an agent writes.
const LARGEST_FILE: u64 = 16 << 20;
/// Of a file with a longer history, the lines alone are the evidence for the rest.
const MOST_COMMITS: usize = 300;

/// Lines of one file, each with the time by which it must have been written.
#[derive(Debug, Default)]
pub(super) struct Lines {
    /// Within the repository, and every one that the file has had.
    pub(super) paths: Vec<String>,
    pub(super) added: HashMap<LineDigest, i64>,
    pub(super) removed: HashSet<LineDigest>,
}

#[derive(Debug, Default)]
pub struct Subject {
    pub(super) files: Vec<Lines>,
    pub(super) commits: Vec<Commit>,
    pub is_commit: bool,
    /// Its repository, and those that this is a submodule of.
    pub(super) checkouts: Vec<Checkout>,
    /// Why git could not tell all of it. To find no session then shows nothing.
    pub gap: Option<xscript_git::Error>,
    pub heading: String,
}

pub(super) fn unusable(message: String) -> Error {
    Error::Unreadable(message.into())
}

pub(super) fn of_git(error: xscript_git::Error) -> Error {
    Error::Unreadable(error.into())
}

fn checkouts_around(path: &Path) -> Vec<Checkout> {
    let outer = |inner: &Checkout| Checkout::around(inner.repository().top().parent()?);
    std::iter::successors(Checkout::around(path), outer).collect()
}

fn is_hash(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn or_gap<T: Default>(answer: Result<T, xscript_git::Error>, gap: &mut Option<xscript_git::Error>) -> T {
    answer.unwrap_or_else(|error| {
        gap.get_or_insert(error);
        T::default()
    })
}

fn digests(lines: &[String]) -> impl Iterator<Item = LineDigest> {
    lines.iter().filter_map(|line| LineDigest::of(line))
}

/// Takes `:12` or `:12-20` off the end.
fn split_range(text: &str) -> Option<(&str, u64, u64)> {
    if let Some((rest, last)) = text.rsplit_once('-')
        && let Some((path, first)) = Reference::split_line(rest)
    {
        return Some((path, first, last.trim_start_matches('L').parse().ok()?));
    }
    Reference::split_line(text).map(|(path, line)| (path, line, line))
}

/// With its links resolved, as far as it exists.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let from = |above: &Path| {
        Some(above.canonicalize().ok()?.iter().chain(path.strip_prefix(above).ok()?).collect())
    };
    path.ancestors().find_map(from).unwrap_or_else(|| path.to_owned())
}

fn text_of(path: &Path) -> std::io::Result<String> {
    let file = xscript_agents::open_regular(path)?;
    if file.metadata()?.len() > LARGEST_FILE {
        return Err(std::io::Error::other("it is over 16 MiB; ask about a commit instead"));
    }
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Subject {
    /// Reads `COMMIT` or `PATH[:LINE[-LINE]]`, as typed in the real folder `here`. A file must lie in `top`.
    pub(super) fn parse_within(text: &str, here: &Path, top: &Path) -> Result<Subject, Error> {
        let (path, range) = match split_range(text).filter(|_| !here.join(text).exists()) {
            Some((path, first, last)) => (path, Some((first, last))),
            None => (text, None),
        };
        let mut gap = None;
        // Its files, such as `HEAD`, are git's own.
        let bare = Repository::bare_around(here);
        if range.is_none() && (bare.is_some() || !here.join(path).is_file()) {
            if let Some(repository) = bare.clone().or_else(|| Repository::around(here)) {
                if let Some(subject) = or_gap(Subject::of_commit_called(text, &repository), &mut gap) {
                    return Ok(subject);
                }
                or_gap(repository.check_depth(), &mut gap);
            }
            if is_hash(text) {
                // Of a commit that was rebased away, or is in another repository, only the hash is known.
                let heading = if gap.is_some() {
                    text.into()
                } else {
                    format!("{text}, which is in no repository here")
                };
                let commit = Commit { hash: text.to_lowercase(), gap, ..Commit::default() };
                return Ok(Subject { heading, ..Subject::of_commit(commit) });
            }
        }
        let file = resolved(&here.join(path));
        if !file.starts_with(top) || file.components().any(|part| part == std::path::Component::ParentDir) {
            return Err(unusable(format!(
                "cannot read {path}: it is not in {}; give a path within that",
                top.display()
            )));
        }
        if bare.is_some_and(|bare| file.starts_with(bare.top())) {
            let reason =
                gap.map_or("give a commit, or run this in a working tree".into(), |gap| gap.to_string());
            return Err(unusable(format!("cannot tell who wrote {text} in a bare repository: {reason}")));
        }
        match (Subject::of_file(&file, range, here), gap) {
            (Err(_), Some(gap)) if !file.exists() => Err(unusable(format!(
                "cannot tell whether {text} is a commit, and it is no file here: {gap}"
            ))),
            (Err(_), None) if range.is_none() && !file.exists() && text.contains(['~', '^']) => {
                Err(unusable(format!("{text} is no commit and no file here; `git log` lists the commits")))
            }
            (subject, _) => subject,
        }
    }

    /// A hash is looked for in the submodules too.
    fn of_commit_called(name: &str, repository: &Repository) -> Result<Option<Subject>, xscript_git::Error> {
        if let Some(hash) = repository.commit_called(name)?
            && let Some(commit) = repository.commit(&hash)?
        {
            return Ok(Some(Subject {
                checkouts: checkouts_around(repository.top()),
                ..Subject::of_commit(commit)
            }));
        }
        if !is_hash(name) {
            return Ok(None);
        }
        // A link could lead back up, or out of the project.
        let folders = repository.submodules()?.into_iter().filter(|folder| resolved(folder) == *folder);
        let mut submodules = folders.filter_map(|folder| Repository::at(&folder));
        submodules.find_map(|submodule| Subject::of_commit_called(name, &submodule).transpose()).transpose()
    }

    pub fn of_commit(commit: Commit) -> Subject {
        let latest = commit.authored.max(commit.committed);
        let files = commit.files.iter().map(|file| Lines {
            paths: file.paths.clone(),
            added: digests(&file.added).map(|line| (line, latest)).collect(),
            removed: digests(&file.removed).collect(),
        });
        let heading = format!("{:.10} {}", commit.hash, commit.subject());
        Subject {
            files: files.collect(),
            gap: commit.gap.clone(),
            commits: vec![commit],
            is_commit: true,
            checkouts: Vec::new(),
            heading,
        }
    }

    fn of_file(path: &Path, range: Option<(u64, u64)>, here: &Path) -> Result<Subject, Error> {
        let checkouts = checkouts_around(path);
        let repository = checkouts.first().map(Checkout::repository);
        let top = repository.map_or(here, Repository::top);
        let within = path.strip_prefix(top).unwrap_or(path).to_string_lossy();
        let text = match (text_of(path), repository) {
            (Err(cause), Some(repository)) if !path.is_dir() => {
                repository.holder_of(path).map_err(of_git)?;
                repository.committed_text(&within).map_err(of_git)?.ok_or(cause)
            }
            (text, _) => text,
        };
        let text = text.map_err(|cause| {
            unusable(format!(
                "cannot read {}: {cause}; give a commit, or PATH[:LINE[-LINE]] of a file",
                path.display()
            ))
        })?;
        let lines: Vec<&str> = text.lines().collect();
        let (first, last) = range.unwrap_or((1, u64::MAX));
        if range.is_some() && (first == 0 || first > last || first > lines.len() as u64) {
            return Err(unusable(format!(
                "cannot read those lines of {within}: it has lines 1 to {}",
                lines.len()
            )));
        }
        let wanted = (0..lines.len()).filter(|&index| (first..=last).contains(&(index as u64 + 1)));
        let mut subject = Subject::of_lines(repository, &within, &lines, wanted.collect());
        subject.heading = match range {
            Some(_) if first == last => format!("{within}:{first}  {}", lines[first as usize - 1].trim()),
            Some(_) => format!("{within}:{first}-{last}"),
            None => within.to_string(),
        };
        Ok(Subject { checkouts, ..subject })
    }

    fn of_lines(repository: Option<&Repository>, path: &str, lines: &[&str], wanted: Vec<usize>) -> Subject {
        let mut gap = None;
        // A file that was never committed has no blame, and its lines are evidence enough.
        let blame = repository.map(|it| or_gap(it.blame(path), &mut gap)).unwrap_or_default();
        let by_text: HashMap<&str, &Blamed> = blame.iter().map(|line| (line.text.trim(), line)).collect();
        let origin = |index: usize| {
            let text = lines[index].trim();
            let in_place = blame.get(index).filter(|line| line.text.trim() == text);
            in_place.or_else(|| LineDigest::of(text).and(by_text.get(text).copied()))
        };
        let mut hashes: Vec<&str> =
            wanted.iter().filter_map(|&index| Some(origin(index)?.commit.as_str())).collect();
        hashes.sort_unstable();
        hashes.dedup();
        hashes.truncate(MOST_COMMITS);
        let mut commits = repository.map(|it| or_gap(it.messages(&hashes), &mut gap)).unwrap_or_default();
        let times: HashMap<&str, i64> =
            commits.iter().map(|it| (&*it.hash, it.authored.max(it.committed))).collect();

        let mut file = Lines { paths: vec![path.to_owned()], ..Lines::default() };
        file.paths.extend(wanted.iter().filter_map(|&index| Some(origin(index)?.path.clone())));
        if let Some(repository) = repository
            && !blame.is_empty()
        {
            file.paths.extend(or_gap(repository.former_paths(path), &mut gap));
        }
        file.paths.sort_by_key(|other| (other != path, other.clone()));
        file.paths.dedup();
        for index in wanted {
            let latest = origin(index).and_then(|line| times.get(&*line.commit)).copied().unwrap_or(i64::MAX);
            file.added.extend(LineDigest::of(lines[index]).map(|line| (line, latest)));
        }
        // The edge of a shallow clone is blamed for every older line. That dates them, but it did not bring them.
        let gap = gap.or_else(|| commits.iter().find_map(|commit| commit.gap.clone()));
        commits.retain(|commit| commit.gap.is_none());
        Subject { files: vec![file], commits, gap, ..Subject::default() }
    }

    /// All the lines of these files of the working tree at `top`. One that is no text says nothing.
    pub(super) fn of_files(top: &Path, paths: Vec<String>) -> Subject {
        let lines = |path: String| {
            let is_link = top.join(&path).is_symlink();
            let text = if is_link { String::new() } else { text_of(&top.join(&path)).unwrap_or_default() };
            let added = text.lines().filter_map(LineDigest::of).map(|line| (line, i64::MAX)).collect();
            Lines { paths: vec![path], added, removed: HashSet::new() }
        };
        Subject { files: paths.into_iter().map(lines).collect(), ..Subject::default() }
    }

    /// Words that tell what it is about.
    pub fn words(&self) -> String {
        let few = if self.commits.len() <= 3 { &self.commits[..] } else { &[] };
        let subjects: Vec<&str> = few.iter().map(Commit::subject).collect();
        format!("{} {}", self.heading, subjects.join(" "))
    }

    /// Whether it is lines of which none says enough to be recognised.
    pub fn is_too_slight(&self) -> bool {
        !self.is_commit && self.files.iter().all(|file| file.added.is_empty())
    }
}
