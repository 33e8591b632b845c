//! Puts a transcript back so that Gemini CLI's next start does not delete it.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::burial::Burial;
use super::project::{PROJECTS, Registry};
use crate::transcript::indented::next_piece;
use crate::transcript::json::Index;
use crate::{LONGEST_LINE, Renewal};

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
        let mut changes = String::new();
        if is_indented {
            write_as_lines(archived, output)?;
            changes += "It was rewritten from the older .json as .jsonl. ";
        } else if write_unburied(&mut first.chain(archived), output)? {
            changes += "The records that had buried its conversation were left out. ";
        }
        let line = format!(r#"{{"$set":{{"lastUpdated":"{:.3}"}}}}"#, Timestamp::now());
        writeln!(output, "{line}")?;
        Ok(format!("{changes}One line was appended, or Gemini CLI would delete it again: {line}"))
    }
}

/// Ends the last line. Returns whether any line was left out.
fn write_unburied(archived: &mut dyn BufRead, output: &mut dyn Write) -> io::Result<bool> {
    let mut burial = Burial::default();
    let mut index = Index::default();
    let mut line = Vec::new();
    let mut ends_line = true;
    while (&mut *archived).take(LONGEST_LINE as u64).read_until(b'\n', &mut line)? > 0 {
        if !index.object(line.trim_ascii_start()).is_ok_and(|record| burial.buries(record)) {
            output.write_all(&line)?;
            ends_line = line.ends_with(b"\n");
        }
        line.clear();
    }
    if !ends_line {
        output.write_all(b"\n")?;
    }
    Ok(burial.has_happened)
}

/// The members of the header come one by one, and must be joined on the first line.
fn write_as_lines(document: &mut dyn BufRead, output: &mut dyn Write) -> io::Result<()> {
    let mut header: Option<Vec<Vec<u8>>> = Some(Vec::new());
    let mut index = Index::default();
    let mut write = |pieces: &[&[u8]]| output.write_all(&pieces.concat());
    while let Some(piece) = next_piece(document)? {
        let Ok(record) = index.object(&piece.record) else { continue };
        let text = record.raw();
        let is_message = record.members().nth(1).is_some();
        match &mut header {
            Some(members) if !is_message => members.push(text[1..text.len() - 1].to_vec()),
            Some(members) => {
                write(&[b"{", &members.join(&b','), b"}\n", text, b"\n"])?;
                header = None;
            }
            None if is_message => write(&[text, b"\n"])?,
            None => write(&[b"{\"$set\":", text, b"}\n"])?,
        }
    }
    header.map_or(Ok(()), |members| write(&[b"{", &members.join(&b','), b"}\n"]))
}
