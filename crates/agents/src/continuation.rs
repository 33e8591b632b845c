//! Joins a transcript with what its client wrote after the file had been deleted or had lost its start.

use std::collections::HashSet;
use std::io::{self, BufRead, Read, Write};

use crate::LONGEST_LINE;
use crate::transcript::digest::Digest;
use crate::transcript::json::Index;

/// The records of a transcript that is being put together.
#[derive(Default)]
pub struct Continuation {
    lines: HashSet<u64>,
    ids: HashSet<u64>,
    /// As JSON.
    last_id: Vec<u8>,
    is_mid_line: bool,
}

impl Continuation {
    /// Takes note of the lines that the transcript begins with.
    pub fn after(mut start: impl BufRead) -> io::Result<Continuation> {
        let mut continuation = Continuation::default();
        let mut line = Vec::new();
        while next_line(&mut start, &mut line)? {
            continuation.is_mid_line = !line.ends_with(b"\n");
            continuation.take(line.trim_ascii());
        }
        Ok(continuation)
    }

    /// Writes the records of `later` that it does not have yet.
    pub fn add(&mut self, mut later: impl BufRead, output: &mut dyn Write) -> io::Result<()> {
        let mut line = Vec::new();
        while next_line(&mut later, &mut line)? {
            let Some(record) = self.take(line.trim_ascii()) else { continue };
            if std::mem::take(&mut self.is_mid_line) {
                output.write_all(b"\n")?;
            }
            output.write_all(&record)?;
            output.write_all(b"\n")?;
        }
        Ok(())
    }

    /// The line as it is to be written, if it is a record and a new one.
    fn take(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        let mut index = Index::default();
        let record = index.object(line).ok().filter(|record| record.raw().len() == line.len())?;
        if !self.lines.insert(Digest::of(line).finish()) {
            return None;
        }
        let mut text = line.to_vec();
        // What lay between the two was never archived. Pi would resume nothing from before such a gap.
        let parent = record.get("parentId");
        if parent.is_string()
            && !self.last_id.is_empty()
            && !self.ids.contains(&Digest::of(parent.raw()).finish())
        {
            text.splice(parent.range(), self.last_id.iter().copied());
        }
        let id = record.get("id");
        if id.is_string() {
            self.ids.insert(Digest::of(id.raw()).finish());
            self.last_id = id.raw().to_vec();
        }
        Some(text)
    }
}

fn next_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    Ok(input.take(LONGEST_LINE as u64).read_until(b'\n', line)? > 0)
}
