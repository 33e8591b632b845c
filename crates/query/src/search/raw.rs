//! A regular expression over every archived byte, on several threads.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, Read};
use std::ops::Range;

use regex::bytes::Regex;
use xscript_catalog::{Content, ModelBrief};
use xscript_store::{Runs, VersionId, workers};

use super::snippet::{Favour, cut};
use super::{Excerpt, Hit};
use crate::secrets::{find, mark, replaced};
use crate::{Archive, Error, Filter, Secrets, Session};

/// Each holds two decoded packs.
const MOST_WORKERS: usize = 4;
/// A longer line is searched in pieces, each of which starts with the end of the last.
const PIECE: u64 = 4 << 20;
/// Longer than any credential, so that one beside a match is seen whole.
const OVERLAP: usize = 16 << 10;

struct Work {
    /// The file's place in the order of the results.
    rank: usize,
    version: VersionId,
    length: u64,
    is_best: bool,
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

/// The first match on each line, up to `limit`.
fn scan(mut input: impl BufRead, regex: &Regex, limit: usize, secrets: Secrets) -> io::Result<Vec<Excerpt>> {
    let (mut found, mut piece, mut line) = (Vec::<Excerpt>::new(), Vec::new(), 1);
    while found.len() < limit {
        // Starting past the first byte keeps `^` from matching in the middle of a long line.
        let from = usize::from(!piece.is_empty());
        let read = input.by_ref().take(PIECE).read_until(b'\n', &mut piece)?;
        let is_whole = piece.ends_with(b"\n") || input.fill_buf()?.is_empty();
        let text =
            piece.strip_suffix(b"\n").map_or(&piece[..], |text| text.strip_suffix(b"\r").unwrap_or(text));
        let matched = regex
            .find_at(text, from.min(text.len()))
            .filter(|it| is_whole || it.start() + OVERLAP < text.len());
        if let Some(matched) =
            matched.filter(|_| read > 0 && found.last().is_none_or(|last| last.line != line))
        {
            found.push(excerpt(text, matched.range(), line, secrets));
        }
        if read == 0 {
            break;
        }
        line += u64::from(is_whole);
        piece.drain(..if is_whole { piece.len() } else { piece.len().saturating_sub(2 * OVERLAP) });
    }
    Ok(found)
}

impl Archive {
    /// The lines that match the regular expression `pattern`, in every version of every file as it was recorded,
    /// so with JSON's escapes. The newest sessions come first.
    pub fn search_raw(&self, pattern: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>, Error> {
        let regex = Regex::new(pattern).map_err(|cause| Error::BadPattern(cause.into()))?;
        let sessions = self.sessions(filter)?;
        let order: HashMap<(&str, &str), usize> = sessions
            .iter()
            .enumerate()
            .map(|(index, it)| ((it.agent.name(), it.id.as_str()), index))
            .collect();
        let mut keys = self.index.catalog().file_keys().map_err(Error::catalog)?;
        let place =
            |key: &xscript_store::FileKey| order.get(&(key.agent.as_str(), key.session.as_str())).copied();
        keys.retain(|key| place(key).is_some() || filter.admits_files_of_no_session(&key.agent));
        keys.retain(|key| !ModelBrief::is_in(key));
        keys.sort_by_key(|key| (place(key).unwrap_or(usize::MAX), key.name.contains('/')));
        let mut work = Vec::new();
        for (rank, key) in keys.iter().enumerate() {
            let file = self.index.file(key).map_err(Error::catalog)?;
            let best = file.best().map(|best| best.info.id);
            for info in file.versions.iter().map(|version| &version.info) {
                work.push(Work { rank, version: info.id, length: info.size, is_best: best == Some(info.id) });
            }
        }
        self.index.catalog().sort_by_pack(&mut work, |it| Some(it.version)).map_err(Error::catalog)?;
        let mut hits = Vec::new();
        for (work, excerpt) in self.scan_all(&work, &regex, limit)? {
            let (key, file) = (&keys[work.rank], self.index.file(&keys[work.rank]).map_err(Error::catalog)?);
            let session: Option<Session> = place(key).map(|index| sessions[index].clone());
            let citation = self.source_of(&file, work.version)?.at(excerpt.line);
            hits.push(Hit { session, citation, time: None, excerpt, proposal: None, reply: None });
        }
        Ok(hits)
    }

    fn scan_all<'w>(
        &self,
        work: &'w [Work],
        regex: &Regex,
        limit: usize,
    ) -> Result<Vec<(&'w Work, Excerpt)>, Error> {
        let keep_first = |found: &mut Vec<(&Work, Excerpt)>| {
            found.sort_by_key(|(work, excerpt)| (work.rank, !work.is_best, excerpt.line));
            // Versions share most of their lines.
            let mut seen = HashSet::new();
            found.retain(|(work, excerpt)| seen.insert((work.rank, excerpt.line, excerpt.snippet.clone())));
            found.truncate(limit);
        };
        let worker = |archive: &Archive, runs: &Runs<'w, Work>| {
            let mut unpacker = runs.unpacker(&archive.store);
            let mut found = Vec::new();
            for work in runs.items() {
                if found.len() >= limit
                    && found.last().is_some_and(|(last, _): &(&Work, _)| last.rank < work.rank)
                {
                    continue;
                }
                let content =
                    Content::new(&archive.index.catalog(), &mut unpacker, work.version, 0..work.length)
                        .salvaging();
                let excerpts = scan(content, regex, limit, archive.secrets)
                    .map_err(|cause| Error::reading(&"the archive", cause))?;
                if !excerpts.is_empty() {
                    found.extend(excerpts.into_iter().map(|excerpt| (work, excerpt)));
                    keep_first(&mut found);
                }
            }
            Ok::<_, Error>(found)
        };
        let runs = Runs::new(work, workers(MOST_WORKERS), |it| it.length);
        let found = runs.share(self, Archive::open_again, worker)?;
        let mut found = found.into_iter().flatten().collect();
        keep_first(&mut found);
        Ok(found)
    }
}
