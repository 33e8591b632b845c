//! Why git gave no answer.

use std::path::PathBuf;

use crate::program::OLDEST;

/// `git` could not be run, failed, or lacks what was asked for. It never means that the answer is "no".
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot read the repository at {}: {cause}", top.display())]
pub struct Error {
    pub(crate) top: PathBuf,
    pub(crate) cause: Cause,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("git is not on PATH; install it")]
    NoGit,
    #[error("git needs Apple's command line tools; run `xcode-select --install`")]
    AppleStub,
    #[error("git {0} is too old; install {major}.{minor} or later", major = OLDEST[0], minor = OLDEST[1])]
    TooOld(String),
    #[error(
        "it has another owner; if you trust it, run `git config --global --add safe.directory` with its path"
    )]
    AnotherOwner,
    #[error("it is a shallow clone, which lacks older commits; run `git fetch --unshallow`")]
    Shallow,
    #[error("it is a partial clone, and may lack older files ({0}); `git log --patch` fetches them")]
    Partial(String),
    #[error("it is a submodule that is not checked out; run `git submodule update --init`")]
    NotCheckedOut,
    #[error("the changes are too large to read whole; ask about one file")]
    TooLarge,
    #[error("git failed: {0}")]
    Failed(String),
}
