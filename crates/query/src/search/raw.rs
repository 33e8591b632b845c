//! A regular expression over every archived byte, on several threads.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, Read};
use std::ops::Range;

use jiff::Timestamp;
use regex::bytes::Regex;
use xscript_agents::{Detail, Parser};
use xscript_catalog::Content;
use xscript_store::{Crew, FileKey, Millis, Runs, VersionId};

use super::snippet::{Favour, cut};
use super::{Excerpt, Hit};
use crate::secrets::{find, mark, replaced};
use crate::session::timestamp;
use crate::{Archive, Error, Filter, Secrets, Session};

/// A longer line is searched in pieces, each of which starts with the end of the last.
const PIECE: u64 = 4 << 20;
/// Longer than any credential, so that one beside a match is seen whole.
const OVERLAP: usize = 16 << 10;
/// Mostly its session, which is held until the end.
const BYTES_PER_VERSION: u64 = 1300;

struct Work<'a> {
    /// The file's place in the order of the results.
    rank: usize,
    session: Option<&'a Session>,
    version: VersionId,
    born: Millis,
    length: u64,
    is_best: bool,
}

struct Found<'a> {
    work: &'a Work<'a>,
    time: Option<Timestamp>,
    excerpt: Excerpt,
}

struct Search<'a> {
    regex: Regex,
    filter: &'a Filter,
    limit: usize,
}

/// The time that a record gives itself. Part of a long line gives none.
fn time_of(line: &[u8], session: &Session) -> Option<Timestamp> {
    let mut parser = Parser::new(session.agent).with_detail(Detail::Conversation);
    parser.feed(line, u64::MAX, &mut |_| {}).ok()?;
    parser.summary().started
}

/// The text around a match with its secrets masked, and where the match now is.
fn excerpt(piece: &[u8], found: Range<usize>, line: u64, secrets: Secrets) -> Excerpt {
    let (start, end) = (found.start.saturating_sub(OVERLAP), piece.len().min(found.start + OVERLAP));
    let [before, matched, after] =
        [start..found.start, found.start..found.end.min(end), found.end.min(end)..end]
            .map(|part| String::from_utf8_lossy(&piece[part]));
    let text = format!("{before}{matched}{after}");
    let masks: Vec<_> = if secrets == Secrets::Masked { find(&text) } else { Vec::new() }
        .into_iter()
        .map(|(range, rule)| (range, mark(rule)))
        .collect();
    // A match within a secret becomes the whole of its mask.
    let moved = |offset: usize, is_end: bool| {
        let passed =
            masks.iter().filter(|(range, _)| if is_end { range.start < offset } else { range.end <= offset });
        let within = masks.iter().find(|(range, _)| range.start < offset && offset < range.end);
        let offset = within.map_or(offset, |(range, _)| if is_end { range.end } else { range.start });
        passed.fold(offset, |offset, (range, mask)| offset + mask.len() - range.len())
    };
    let highlight = moved(before.len(), false)..moved(before.len() + matched.len(), true);
    let (snippet, highlights) = cut(&replaced(&text, masks), &[highlight], Favour::Start);
    Excerpt { line, role: "raw", snippet, highlights }
}

impl Search<'_> {
    /// The first match on each line, up to the limit.
    fn scan<'a>(
        &self,
        mut input: impl BufRead,
        work: &'a Work<'a>,
        secrets: Secrets,
    ) -> io::Result<Vec<Found<'a>>> {
        let mut found = Vec::new();
        let mut piece = Vec::new();
        let mut line = 1;
        let mut last_matched = 0;
        while found.len() < self.limit {
            // Starting past the first byte keeps `^` from matching in the middle of a long line.
            let from = usize::from(!piece.is_empty());
            if input.by_ref().take(PIECE).read_until(b'\n', &mut piece)? == 0 {
                break;
            }
            let is_whole = piece.ends_with(b"\n") || input.fill_buf()?.is_empty();
            let text =
                piece.strip_suffix(b"\n").map_or(&piece[..], |text| text.strip_suffix(b"\r").unwrap_or(text));
            if line != last_matched
                && let Some(matched) = self.regex.find_at(text, from.min(text.len()))
                && (is_whole || matched.start() + OVERLAP < text.len())
            {
                last_matched = line;
                let time = work.session.and_then(|session| time_of(&piece, session));
                if work.session.is_none_or(|session| self.filter.includes_hit(time, session)) {
                    found.push(Found { work, time, excerpt: excerpt(text, matched.range(), line, secrets) });
                }
            }
            line += u64::from(is_whole);
            piece.drain(..if is_whole { piece.len() } else { piece.len().saturating_sub(2 * OVERLAP) });
        }
        Ok(found)
    }

    fn keep_first(&self, found: &mut Vec<Found<'_>>) {
        found.sort_by_key(|it| {
            (it.work.rank, !it.work.is_best, it.excerpt.line, it.work.born, it.work.version.0)
        });
        // Versions share most of their lines.
        let mut seen = HashSet::new();
        found.retain(|it| seen.insert((it.work.rank, it.excerpt.line, it.excerpt.snippet.clone())));
        found.truncate(self.limit);
    }

    fn work_off<'a>(&self, archive: &Archive, runs: &Runs<'a, Work<'a>>) -> Result<Vec<Found<'a>>, Error> {
        let mut unpacker = runs.unpacker(&archive.store);
        let mut found: Vec<Found<'_>> = Vec::new();
        for work in runs.items() {
            if found.len() >= self.limit && found.last().is_some_and(|last| last.work.rank < work.rank) {
                continue;
            }
            let content = Content::new(archive.index.catalog(), &mut unpacker, work.version, 0..work.length);
            let more = self.scan(content.salvaging(), work, archive.secrets);
            let more = more.map_err(|cause| Error::reading(&"the archive", cause))?;
            if !more.is_empty() {
                found.extend(more);
                self.keep_first(&mut found);
            }
        }
        Ok(found)
    }

    fn scan_all<'a>(&self, archive: &Archive, work: &'a [Work<'a>]) -> Result<Vec<Found<'a>>, Error> {
        let crew = Crew { bytes_per_item: BYTES_PER_VERSION, ..Crew::READERS };
        let runs = Runs::new(work, crew, |it| it.length);
        let found = runs.share(archive, Archive::open_again, |archive, runs| self.work_off(archive, runs))?;
        let mut found = found.into_iter().flatten().collect();
        self.keep_first(&mut found);
        Ok(found)
    }
}

impl Archive {
    /// The lines that match the regular expression `pattern`, in every version of every file as it was recorded,
    /// so with JSON's escapes. The newest sessions come first.
    pub fn search_raw(&self, pattern: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>, Error> {
        let regex = Regex::new(pattern).map_err(|cause| Error::BadPattern(cause.into()))?;
        let sessions = self.sessions_where("", |session| self.passes_at_any_time(filter, session))?;
        let order: HashMap<(&str, &str), usize> = sessions
            .iter()
            .enumerate()
            .map(|(index, it)| ((it.agent.name(), it.id.as_str()), index))
            .collect();
        let place = |key: &FileKey| order.get(&(key.agent.as_str(), key.session.as_str())).copied();
        let mut keys = self.index.catalog().file_keys()?;
        keys.retain(|key| place(key).is_some() || filter.admits_files_of_no_session(&key.agent));
        keys.retain(|key| !key.is_own());
        keys.sort_by_key(|key| (place(key).unwrap_or(usize::MAX), key.name.contains('/')));
        let mut work = Vec::new();
        for (rank, key) in keys.into_iter().enumerate() {
            let session = place(&key).map(|index| &sessions[index]);
            let file = self.index.file(&key)?;
            for version in &file.versions {
                let info = &version.info;
                // A line can be later than its session's last turn, but not than the last change to its file too.
                let changed = timestamp(Millis(info.mtime / 1_000_000));
                if session.is_some_and(|session| filter.starts_after(changed.max(session.updated))) {
                    continue;
                }
                let is_best = file.best() == Some(version);
                work.push(Work {
                    rank,
                    session,
                    version: info.id,
                    born: info.born,
                    length: info.size,
                    is_best,
                });
            }
        }
        self.index.catalog().sort_by_pack(&mut work, |it| Some(it.version))?;
        let found = Search { regex, filter, limit }.scan_all(self, &work)?;
        let mut sources = HashMap::new();
        let mut hits = Vec::new();
        for Found { work, time, excerpt } in found {
            if let Entry::Vacant(vacant) = sources.entry(work.version) {
                vacant.insert(self.source_of_version(work.version)?);
            }
            let Some(source) = &sources[&work.version] else { continue };
            hits.push(Hit::plain(work.session.cloned(), source.at(excerpt.line), time, excerpt));
        }
        Ok(hits)
    }
}
