//! Which commit brought each line of a file.

use crate::quoting::unquoted;
use crate::{Error, Repository};

/// A line of a file, as the last commit has it.
#[derive(Clone, Debug, Default)]
pub struct Blamed {
    pub text: String,
    /// The whole hash of the commit that brought it.
    pub commit: String,
    /// The file's path in that commit.
    pub path: String,
}

impl Repository {
    /// Every line of a file, in order. Changes of white space alone are seen through. A file that the last commit
    /// lacks has none.
    pub fn blame(&self, path: &str) -> Result<Vec<Blamed>, Error> {
        if self.committed_object(path)?.is_none() {
            return Ok(Vec::new());
        }
        let arguments =
            ["blame", "--line-porcelain", "-w", "--no-textconv", "--no-ignore-revs-file", "HEAD", "--", path];
        let mut lines = Vec::new();
        let mut next = Blamed::default();
        for line in self.git(&arguments)?.lines() {
            if let Some(text) = line.strip_prefix('\t') {
                lines.push(Blamed { text: text.to_owned(), ..std::mem::take(&mut next) });
            } else if next.commit.is_empty() {
                next.commit = line.split(' ').next().unwrap_or_default().to_owned();
            } else if let Some(path) = line.strip_prefix("filename ") {
                next.path = unquoted(path);
            }
        }
        Ok(lines)
    }
}
