//! The text of a journal line: a checksum, a word for its kind, and fields with a space between.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt::{Display, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::str::{FromStr, Split};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use super::record::{
    Cause, Check, Coding, Departure, FileKey, Left, Millis, Record, Sighting, Stamp, Tombstone, VersionId,
    VersionInfo,
};
use crate::{Chunk, Hash, LARGEST_CHUNK};

/// Room for the longest paths that a system allows, with every byte escaped.
pub(super) const LONGEST: usize = 64 << 10;
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'\\');
const USUAL_LENGTH: usize = 512;
const EMPTY: &str = "%";
/// Far above any file, and far enough below the limit of a number that sums cannot overflow.
const LARGEST_OFFSET: u64 = 1 << 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Line {
    Record(Record),
    /// Ends a file that is complete and will not change.
    Sealed,
    /// Lines were lost from the end of the journal before this one was written.
    Gap,
}

struct Writer(String);

impl Writer {
    fn plain(&mut self, value: impl Display) -> &mut Writer {
        _ = write!(self.0, " {value}");
        self
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Writer {
        if bytes.is_empty() { self.plain(EMPTY) } else { self.plain(percent_encode(bytes, ESCAPED)) }
    }

    fn text(&mut self, text: &str) -> &mut Writer {
        self.bytes(text.as_bytes())
    }

    fn path(&mut self, path: &Path) -> &mut Writer {
        self.bytes(path.as_os_str().as_bytes())
    }

    fn file(&mut self, file: &FileKey) -> &mut Writer {
        self.text(&file.agent).text(&file.session).text(&file.name)
    }

    fn record(&mut self, record: &Record) -> &mut Writer {
        match record {
            Record::Version(info) => {
                self.plain("version").plain(info.id).file(&info.file).plain(info.size).plain(info.seen.0);
                self.path(&info.path)
                    .plain(info.mtime)
                    .plain(info.born.0)
                    .plain(info.cause.word())
                    .text(&info.machine)
                    .text(info.pulled_from.as_deref().unwrap_or_default())
            }
            Record::Chunks { version, offset, chunks } => {
                let start = self.plain("chunks").plain(version).plain(offset);
                chunks.iter().fold(start, |line, chunk| line.plain(chunk.hash).plain(chunk.length))
            }
            Record::Seen(Sighting { version, file, size, at, root, path, stamp, check, coding }) => {
                self.plain("seen")
                    .plain(version)
                    .file(file)
                    .plain(size)
                    .plain(at.0)
                    .path(path)
                    .plain(stamp.mtime);
                self.path(root).plain(stamp.length).plain(stamp.ctime).plain(stamp.inode);
                self.plain(check.word()).plain(coding.word())
            }
            Record::Left(Left { file, how, at, root, path }) => {
                self.plain(how.word()).file(file).plain(at.0).path(path).path(root)
            }
            Record::Forgotten(Tombstone::Session { agent, session }) => {
                self.plain("forgotten-session").text(agent).text(session)
            }
            Record::Forgotten(Tombstone::File(file)) => self.plain("forgotten-file").file(file),
            Record::Forgotten(Tombstone::Version(version)) => self.plain("forgotten-version").plain(version),
            Record::Erased => self.plain("erased"),
        }
    }

    fn finish(&self) -> String {
        let body = self.0.trim_start();
        format!("{} {body}\n", checksum(body))
    }
}

fn checksum(body: &str) -> String {
    hex::encode(&Hash::of(body.as_bytes()).0[..4])
}

impl Record {
    pub fn to_line(&self) -> String {
        Writer(String::with_capacity(USUAL_LENGTH)).record(self).finish()
    }

    /// Reads a line without its newline. `None` means that it is damaged, or no record.
    pub fn from_line(line: &[u8]) -> Option<Record> {
        if let Line::Record(record) = decode(line)? { Some(record) } else { None }
    }
}

pub(super) fn sealed() -> String {
    Writer(String::new()).plain("sealed").finish()
}

pub(super) fn gap() -> String {
    Writer(String::new()).plain("gap").finish()
}

struct Reader<'a>(Split<'a, char>);

impl Reader<'_> {
    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.0.next()?.parse().ok()
    }

    fn offset(&mut self) -> Option<u64> {
        self.number().filter(|&offset| offset <= LARGEST_OFFSET)
    }

    fn time(&mut self) -> Option<Millis> {
        self.number().map(Millis)
    }

    fn version(&mut self) -> Option<VersionId> {
        i64::from_str_radix(self.0.next()?, 16).ok().map(VersionId)
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        match self.0.next()? {
            EMPTY => Some(Vec::new()),
            field => Some(Cow::from(percent_decode_str(field)).into_owned()),
        }
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?).ok()
    }

    fn path(&mut self) -> Option<PathBuf> {
        Some(OsString::from_vec(self.bytes()?).into())
    }

    fn file(&mut self) -> Option<FileKey> {
        Some(FileKey { agent: self.text()?, session: self.text()?, name: self.text()? })
    }

    fn chunks(&mut self) -> Option<Vec<Chunk>> {
        let mut chunks = Vec::new();
        while let Some(hash) = self.0.next() {
            let length =
                self.number().filter(|&length: &u32| (1..=LARGEST_CHUNK).contains(&(length as usize)))?;
            chunks.push(Chunk { hash: hash.parse().ok()?, length });
        }
        Some(chunks)
    }

    fn sighting(&mut self) -> Option<Sighting> {
        let (version, file, size, at) = (self.version()?, self.file()?, self.offset()?, self.time()?);
        let (path, mtime, root) = (self.path()?, self.number()?, self.path()?);
        let stamp = Stamp { mtime, length: self.offset()?, ctime: self.number()?, inode: self.number()? };
        let (check, coding) = (Check::from_word(self.0.next()?)?, Coding::from_word(self.0.next()?)?);
        Some(Sighting { version, file, size, at, root, path, stamp, check, coding })
    }

    fn line(&mut self) -> Option<Line> {
        Some(Line::Record(match self.0.next()? {
            "sealed" => return Some(Line::Sealed),
            "gap" => return Some(Line::Gap),
            "version" => Record::Version(VersionInfo {
                id: self.version()?,
                file: self.file()?,
                size: self.offset()?,
                seen: self.time()?,
                path: self.path()?,
                mtime: self.number()?,
                born: self.time()?,
                cause: Cause::from_word(self.0.next()?)?,
                machine: self.text()?,
                pulled_from: Some(self.text()?).filter(|folder| !folder.is_empty()),
            }),
            "chunks" => {
                Record::Chunks { version: self.version()?, offset: self.offset()?, chunks: self.chunks()? }
            }
            "seen" => Record::Seen(self.sighting()?),
            "forgotten-session" => {
                Record::Forgotten(Tombstone::Session { agent: self.text()?, session: self.text()? })
            }
            "forgotten-file" => Record::Forgotten(Tombstone::File(self.file()?)),
            "forgotten-version" => Record::Forgotten(Tombstone::Version(self.version()?)),
            "erased" => Record::Erased,
            word => Record::Left(Left {
                how: Departure::from_word(word)?,
                file: self.file()?,
                at: self.time()?,
                path: self.path()?,
                root: self.path()?,
            }),
        }))
    }
}

/// Reads a line without its newline. `None` means that it is damaged.
pub(super) fn decode(line: &[u8]) -> Option<Line> {
    let (sum, body) = str::from_utf8(line).ok()?.split_once(' ')?;
    (sum == checksum(body)).then(|| Reader(body.split(' ')).line())?
}
