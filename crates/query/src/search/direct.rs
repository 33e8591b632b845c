//! Hits that need no ranking: the session that made a commit, and those that edited a file.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use xscript_index::{Done, SessionKey};

use super::{Excerpt, Hit};
use crate::family::Families;
use crate::{Archive, Error, Filter};

fn is_hash(word: &str) -> bool {
    (6..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Something that was done, in words that end with what was asked for.
struct Found {
    done: Done,
    lead: String,
    name: String,
    rest: String,
}

impl Archive {
    fn commits_called(&self, hash: &str) -> Result<Vec<Found>, Error> {
        let is_it = |known: Option<&str>, _: &str| {
            known.is_some_and(|it| it.starts_with(hash) || hash.starts_with(it))
        };
        let commits = self.index.commits(is_it)?.into_iter();
        let found = commits.map(|commit| Found {
            done: commit.done,
            lead: "committed ".into(),
            name: commit.hash.unwrap_or_default(),
            rest: format!(" {}", commit.text),
        });
        Ok(found.collect())
    }

    /// One for each session, and first those that edited it most.
    fn edits_at(&self, path: &str) -> Result<Vec<Found>, Error> {
        let plain = |path: &str| {
            format!("/{}", path.replace('\\', "/").trim_start_matches(['.', '/']).to_lowercase())
        };
        let wanted = plain(path);
        let mut by_session: HashMap<Option<SessionKey>, (usize, Found)> = HashMap::new();
        for edit in self.index.edits_named_as(path)? {
            let edited = plain(&edit.path);
            if edited.ends_with(&wanted) || wanted.ends_with(&edited) {
                let first =
                    Found { done: edit.done, lead: "edited ".into(), name: edit.path, rest: String::new() };
                by_session.entry(self.session_of_version(edit.done.version)?).or_insert((0, first)).0 += 1;
            }
        }
        let mut families = Families::new(self);
        let mut found = Vec::new();
        for (key, (edits, first)) in by_session {
            let Some(key) = key else { continue };
            // A fork ties with its parent, and the first of the two is the one that is shown.
            let (_, depth) = families.family(&key)?;
            let updated = families.session(&key)?.map(|session| session.updated);
            found.push(((Reverse((edits, first.done.second)), depth, updated, key.id), (edits, first)));
        }
        found.sort_by(|(one, _), (other, _)| one.cmp(other));
        let counted = |(edits, found): (usize, Found)| match edits {
            1 => found,
            _ => Found { rest: format!(" x{edits}"), ..found },
        };
        Ok(found.into_iter().map(|(_, it)| counted(it)).collect())
    }

    /// `topics` are the words of a query that say what it is about.
    pub(super) fn direct_hits(
        &self,
        topics: &[String],
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<Hit>, Error> {
        let mut found = Vec::new();
        for hash in topics.iter().filter(|word| is_hash(word)) {
            found.extend(self.commits_called(&hash.to_lowercase())?);
        }
        if let [path] = topics
            && path.contains(['/', '\\', '.'])
        {
            found.extend(self.edits_at(path)?);
        }
        let mut families = Families::new(self);
        let mut seen = HashSet::new();
        let mut hits = Vec::new();
        for Found { done, lead, name, rest } in found {
            if hits.len() == limit {
                break;
            }
            let Some(key) = self.session_of_version(done.version)? else { continue };
            let Some(session) = families.session(&key)? else { continue };
            let time = done.time();
            let is_wanted = self.passes_at_any_time(filter, &session)? && filter.includes_hit(time, &session);
            // A fork has a copy of what its parent did.
            if !is_wanted || !seen.insert((families.family(&key)?.0, time, rest.clone())) {
                continue;
            }
            let Some(source) = self.source_of_version(done.version)? else { continue };
            let name = self.secrets.apply(&name);
            let excerpt = Excerpt {
                line: done.line,
                role: "tool_call",
                snippet: format!("{lead}{name}{}", self.secrets.apply(&rest)),
                highlights: std::iter::once(lead.len()..lead.len() + name.len()).collect(),
            };
            hits.push(Hit::plain(Some(session.masked(self.secrets)), source.at(done.line), time, excerpt));
        }
        Ok(hits)
    }
}
