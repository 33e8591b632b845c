//! Finds what a session wrote that no commit has.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use xscript_git::{History, Repository};
use xscript_query::authors::{LineDigest, Written};
use xscript_query::{Archive, Checkout, Error, Session};
use xscript_text::units::count;

use super::marks::{Fate, Mark};
use crate::actions::clipped;

/// Less than this may have been reworded on its way into a commit.
const FEWEST_LINES: usize = 5;
const MOST_FILES_NAMED: usize = 3;
/// Each costs runs of git.
const MOST_FILES_OF_A_SESSION: usize = 12;

pub(super) fn digests<'a>(lines: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = LineDigest> {
    lines.into_iter().filter_map(LineDigest::of)
}

/// The recent commits of one repository.
pub(super) struct Past {
    pub(super) history: History,
    /// Every line that they add, to any file.
    added: HashSet<LineDigest>,
    /// The paths of files whose lines git did not show.
    hidden: HashSet<String>,
}

impl Past {
    pub(super) fn of(repository: &Repository, since: i64) -> Result<Past, xscript_git::Error> {
        let history = repository.history(since)?;
        let files = || history.commits.iter().flat_map(|commit| &commit.files);
        let added = digests(files().flat_map(|file| &file.added).map(String::as_str)).collect();
        let hidden = files().filter(|file| file.is_hidden).flat_map(|file| file.paths.clone()).collect();
        Ok(Past { history, added, hidden })
    }

    fn has_some_of(&self, file: &Written) -> bool {
        10 * file.lines.intersection(&self.added).count() > file.lines.len()
    }

    /// Why it might not show it if this session's work on a file had been committed.
    fn doubt(&self, session: &Session, path: &str) -> Option<String> {
        if self.history.whole_after.is_some_and(|time| time >= session.started.as_second()) {
            let gap = self.history.commits.iter().find_map(|commit| commit.gap.as_ref());
            let cause = gap.map_or("the history is too large to read whole".into(), ToString::to_string);
            return Some(format!("older sessions ({cause})"));
        }
        self.hidden.contains(path).then(|| format!("{path} (git takes it for binary)"))
    }
}

/// What git says of a file.
struct KnownFile {
    /// That of the submodule, if it is in one.
    past: Rc<Past>,
    /// Within that repository.
    path: String,
    in_last_commit: HashSet<LineDigest>,
    is_ignored: bool,
}

pub(super) struct Comparison<'a> {
    checkout: &'a Checkout,
    past: Rc<Past>,
    since: i64,
    /// Those of the repositories within it, by their tops.
    inner_pasts: HashMap<PathBuf, Result<Rc<Past>, xscript_git::Error>>,
    /// By path. Many sessions edit one file, and each answer costs runs of git.
    known: HashMap<String, Result<Rc<KnownFile>, xscript_git::Error>>,
    /// The first thing that could not be compared, and so has no mark.
    pub(super) trouble: Option<String>,
}

impl Comparison<'_> {
    pub(super) fn new(checkout: &Checkout, past: Rc<Past>, since: i64) -> Comparison<'_> {
        Comparison {
            checkout,
            past,
            since,
            inner_pasts: HashMap::new(),
            known: HashMap::new(),
            trouble: None,
        }
    }

    /// A clone that has not been fetched since knows nothing of what was committed elsewhere.
    fn may_know_of(&self, session: &Session) -> bool {
        let top = self.checkout.repository().top();
        let is_here = session.cwd.as_ref().is_some_and(|cwd| Path::new(cwd).starts_with(top));
        is_here || self.past.history.commits.iter().any(|it| it.committed > session.updated.as_second())
    }

    fn ask_git(&mut self, path: &str) -> Result<Rc<KnownFile>, xscript_git::Error> {
        let own = self.checkout.repository();
        let file = own.top().join(path);
        let holder = own.holder_of(&file)?;
        let past = if holder.top() == own.top() {
            self.past.clone()
        } else {
            let inner = self.inner_pasts.entry(holder.top().to_owned());
            inner.or_insert_with(|| Past::of(&holder, self.since).map(Rc::new)).clone()?
        };
        let within = file.strip_prefix(holder.top()).unwrap_or(&file).to_string_lossy().into_owned();
        let text = holder.committed_text(&within)?.unwrap_or_default();
        let is_ignored = holder.ignores(&within)?;
        let in_last_commit = digests(text.lines()).collect();
        Ok(Rc::new(KnownFile { past, path: within, in_last_commit, is_ignored }))
    }

    /// Its path in the repository and the number of its new lines, if next to none of those was committed.
    fn lost(&mut self, session: &Session, file: &Written) -> Option<(String, usize)> {
        let path = self.checkout.path_within(&file.path, session.cwd.as_ref()?, session.project.as_ref()?)?;
        let known = self.known.get(&path).cloned().unwrap_or_else(|| self.ask_git(&path));
        self.known.insert(path.clone(), known.clone());
        let known = match known {
            Ok(known) => known,
            Err(error) => {
                self.trouble.get_or_insert(format!("{path} ({error})"));
                return None;
            }
        };
        let new = file.lines.difference(&known.in_last_commit).count();
        if new < FEWEST_LINES
            || 2 * new <= file.lines.len()
            || known.is_ignored
            || known.past.has_some_of(file)
        {
            return None;
        }
        if let Some(doubt) = known.past.doubt(session, &known.path) {
            self.trouble.get_or_insert(doubt);
            return None;
        }
        Some((path, new))
    }

    pub(super) fn uncommitted(
        &mut self,
        archive: &Archive,
        session: &Session,
    ) -> Result<Option<Mark>, Error> {
        if !self.may_know_of(session) {
            return Ok(None);
        }
        let mut files = archive.written_by(session)?;
        let all = files.len();
        files.retain(|file| file.lines.len() >= FEWEST_LINES && !self.past.has_some_of(file));
        files.sort_by_key(|file| std::cmp::Reverse(file.lines.len()));
        files.truncate(MOST_FILES_OF_A_SESSION);
        let lost: Vec<_> = files.iter().filter_map(|file| Some((file, self.lost(session, file)?))).collect();
        let Some((first, _)) = lost.first() else { return Ok(None) };
        let describe = |(file, (path, lines)): &(&Written, (String, usize))| {
            let on_disk =
                std::fs::read_to_string(self.checkout.repository().top().join(path)).unwrap_or_default();
            let kept = digests(on_disk.lines()).filter(|line| file.lines.contains(line)).count();
            let fate = if 2 * kept >= *lines { ", still in the working tree" } else { "" };
            format!("{path} ({lines} lines{fate})")
        };
        let mut named: Vec<String> = lost.iter().take(MOST_FILES_NAMED).map(describe).collect();
        named.extend(
            (lost.len() > MOST_FILES_NAMED).then(|| format!("and {} more", lost.len() - MOST_FILES_NAMED)),
        );
        let title = clipped(session.title.as_deref().unwrap_or_default(), 70);
        Ok(Some(Mark {
            kind: Fate::Uncommitted,
            text: format!(
                "{}, of {} written for “{title}”. No branch here has those lines.",
                named.join(", "),
                count(all, "file")
            ),
            session: session.id.clone(),
            time: first.time.unwrap_or(session.updated),
            citations: lost.iter().take(MOST_FILES_NAMED).map(|(file, _)| file.citation.clone()).collect(),
        }))
    }
}
