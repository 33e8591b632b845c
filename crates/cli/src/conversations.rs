//! Turns what a person typed for a session into a conversation to read.

use std::path::Path;

use anyhow::Result;
use xscript_query::{Conversation, Reference};

use crate::access::is_archive_missing;
use crate::context::{Context, absolute};
use crate::reader::{Reader, looks_like_path, path_and_line};

/// The archived transcript that `wanted` means; `None` for a file that the archive does not hold as it is now.
fn archived(reader: &Reader, wanted: &str) -> Result<Option<Reference>> {
    let (path, line) = path_and_line(wanted);
    let Some(metadata) = Path::new(path).metadata().ok().filter(|it| it.is_file()) else {
        return reader.resolve(wanted).map(Some);
    };
    if !looks_like_path(path) {
        return Ok(reader.query.resolve(wanted).ok());
    }
    let Some(file) = reader.query.file_at(&absolute(Path::new(path))?)? else { return Ok(None) };
    if !path.ends_with(".zst") && file.versions().iter().all(|version| version.bytes != metadata.len()) {
        return Ok(None);
    }
    Ok(Some(Reference { source: reader.query.source(&file)?, line }))
}

impl Context {
    /// Reads a session, a part or version of one, or a file that need not be archived.
    pub fn converse<T>(
        &self,
        wanted: &str,
        version: Option<usize>,
        mut read: impl FnMut(&Conversation<'_>) -> Result<T>,
    ) -> Result<T> {
        self.converse_at(wanted, version, |conversation, _| read(conversation))
    }

    /// As [`Context::converse`], and `read` is told which line was cited.
    pub fn converse_at<T>(
        &self,
        wanted: &str,
        version: Option<usize>,
        mut read: impl FnMut(&Conversation<'_>, Option<u64>) -> Result<T>,
    ) -> Result<T> {
        let from_archive = self.read(|reader| {
            let Some(Reference { mut source, line }) = archived(reader, wanted)? else { return Ok(None) };
            source.version = version.or(source.version);
            read(&reader.query.conversation(&source)?, line).map(Some)
        });
        let (path, line) = path_and_line(wanted);
        let may_be_file = looks_like_path(path) || Path::new(path).is_file();
        match from_archive {
            Ok(Some(value)) => return Ok(value),
            Ok(None) => {}
            Err(error) if may_be_file && is_archive_missing(&error) => {}
            Err(error) => return Err(error),
        }
        if let Some(version) = version {
            anyhow::bail!("cannot read version {version} of {path}: the file is not archived as it is now");
        }
        read(&Conversation::of_file(Path::new(path), self.secrets)?, line)
    }
}
