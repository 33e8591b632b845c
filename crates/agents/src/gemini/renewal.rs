//! Puts a transcript back so that Gemini CLI's next start does not delete it.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::files::PROJECTS;
use super::project::Registry;
use crate::Renewal;
use crate::transcript::json::{Json, compact};
use crate::transcript::lines::{Cursor, Kind};

pub(super) struct KeptAlive;

impl Renewal for KeptAlive {
    fn project_folder(&self, root: &Path, cwd: Option<&Path>, archived: &Path) -> Option<PathBuf> {
        let registry = Registry::of(root);
        let former = archived.iter().nth(1)?.to_str()?;
        let slug = match cwd.and_then(Path::to_str).or_else(|| registry.path_with_hash(former)) {
            Some(cwd) => registry.slug_for(root, cwd)?,
            None => former.to_owned(),
        };
        Some(Path::new(PROJECTS).join(slug))
    }

    /// The client reads a `.json` as one document, so no line can be added to that.
    fn path(&self, archived: &Path) -> PathBuf {
        archived.with_extension("jsonl")
    }

    fn renew(&self, archived: &mut dyn BufRead, output: &mut dyn Write) -> io::Result<String> {
        let mut first = Vec::new();
        while first.trim_ascii().is_empty() && archived.read_until(b'\n', &mut first)? > 0 {}
        let is_indented = first.trim_ascii_end().ends_with(b"{") && !first.contains(&b'"');
        let mut archived = first.chain(archived);
        let mut ends_line = true;
        if is_indented {
            write_as_lines(&mut archived, output)?;
        } else {
            while let bytes @ [.., last] = archived.fill_buf()? {
                ends_line = *last == b'\n';
                output.write_all(bytes)?;
                let length = bytes.len();
                archived.consume(length);
            }
        }
        let line = format!(r#"{{"$set":{{"lastUpdated":"{:.3}"}}}}"#, Timestamp::now());
        writeln!(output, "{}{line}", if ends_line { "" } else { "\n" })?;
        let converted = if is_indented { "It was rewritten from the older .json as .jsonl. " } else { "" };
        Ok(format!("{converted}One line was appended, or Gemini CLI would delete it again: {line}"))
    }
}

/// The members of the header come one by one, and must be joined on the first line.
fn write_as_lines(document: &mut dyn BufRead, output: &mut dyn Write) -> io::Result<()> {
    let mut header: Option<Vec<Vec<u8>>> = Some(Vec::new());
    let mut result = Ok(());
    let mut write = |pieces: &[&[u8]]| {
        if result.is_ok() {
            result = output.write_all(&pieces.concat());
        }
    };
    let mut visit = |_, record: Json| {
        let mut text = Vec::new();
        compact(record.raw(), &mut text);
        let is_message = record.members().nth(1).is_some();
        match &mut header {
            Some(members) if !is_message => members.push(text[1..text.len() - 1].to_vec()),
            Some(members) => {
                write(&[b"{", &members.join(&b','), b"}\n", &text, b"\n"]);
                header = None;
            }
            None if is_message => write(&[&text, b"\n"]),
            None => write(&[b"{\"$set\":", &text, b"}\n"]),
        }
        Kind::Known
    };
    Cursor::new(true).advance(document, u64::MAX, &mut visit)?;
    if let Some(members) = header {
        write(&[b"{", &members.join(&b','), b"}\n"]);
    }
    result
}
