//! What can go wrong in the store.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::FORMAT;

/// The disk would not give a file. That says nothing about what the file holds, so nothing may be concluded from it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot read {}: {cause}{}", path.display(), self.advice())]
pub struct Unreadable {
    pub path: PathBuf,
    pub cause: Arc<io::Error>,
}

impl Unreadable {
    pub fn new(path: &Path, cause: io::Error) -> Unreadable {
        Unreadable { path: path.to_owned(), cause: Arc::new(cause) }
    }

    fn advice(&self) -> &'static str {
        let folder = self.path.parent().unwrap_or(&self.path);
        let is_replaceable = ["packs", "loose", "journal"].iter().any(|name| folder.ends_with(name));
        match advice(&self.cause) {
            "" if is_replaceable => {
                "; check the disk and try again, or if the file stays unreadable, move it to store/damaged/ and run \
                 `xscriptd verify --repair`"
            }
            "" => "; check the disk and try again",
            advice => advice,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {operation} {}: {cause}{}", path.display(), advice(cause))]
    Io { operation: &'static str, path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error("cannot write to {}: a name or a path is too long for the journal; shorten it", .0.display())]
    LineTooLong(PathBuf),
    #[error("cannot read back {}: it differs from what was just written; check the disk and the memory", .0.display())]
    Miswritten(PathBuf),
    #[error("cannot use {}: it is damaged or lost; run `xscriptd verify --repair`", .0.display())]
    DamagedToken(PathBuf),
    #[error(
        "cannot write to {}: the disk is nearly full, and xscriptd leaves the last {} kB of free space alone; \
         free some space",
        path.display(), reserve / 1000
    )]
    NoRoom { path: PathBuf, reserve: u64 },
    #[error("there is no archive at {}; run `xscriptd install` or `xscriptd sync` to make one", .0.display())]
    Missing(PathBuf),
    #[error(
        "cannot open {}: it has format {found}, which is newer than the format {FORMAT} of this xscriptd; \
         upgrade xscriptd",
        path.display()
    )]
    NewerFormat { path: PathBuf, found: u32 },
    #[error(
        "cannot tell the format of the store from {}; if this xscriptd or an older one wrote it, put the line \
         `xscriptd store format {FORMAT}` in that file",
        .0.display()
    )]
    UnknownFormat(PathBuf),
}

impl Error {
    pub fn is_no_room(&self) -> bool {
        matches!(self, Error::NoRoom { .. }) || matches!(self, Error::Io { cause, .. } if is_full(cause))
    }

    pub fn is_not_found(&self) -> bool {
        match self {
            Error::Io { cause, .. } => cause.kind() == io::ErrorKind::NotFound,
            Error::Unreadable(failure) => failure.cause.kind() == io::ErrorKind::NotFound,
            _ => false,
        }
    }

    pub fn is_read_only(&self) -> bool {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        matches!(self, Error::Io { cause, .. } if matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem))
    }
}

fn is_full(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

fn advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        _ if is_full(cause) => "; free some space",
        io::ErrorKind::PermissionDenied => "; check its owner and permissions",
        _ => "",
    }
}

pub trait Context<T> {
    /// Reads as "cannot `operation` `path`".
    fn cannot(self, operation: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn cannot(self, operation: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| match cause.into().downcast::<Error>() {
            Ok(ours) => ours,
            Err(cause) => Error::Io { operation, path: path.to_owned(), cause },
        })
    }
}
