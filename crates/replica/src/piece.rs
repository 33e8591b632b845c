//! A piece of a folder's journal: a header, then lines as in the local journal.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use xscript_store::{Chunk, Hash, Record};

/// Several times the largest that a push writes.
const LONGEST: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Pack {
    pub name: Hash,
    pub bytes: u64,
    pub chunks: Vec<Chunk>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    /// Its own path, so that it cannot pass for another piece.
    pub path: String,
    pub machine: String,
    /// The pieces from this number on say all that there is to say.
    pub since: u32,
    pub packs: Vec<Pack>,
}

pub(crate) struct Piece {
    pub header: Header,
    pub records: Vec<Record>,
}

impl Piece {
    pub(crate) fn encode(&self) -> io::Result<Vec<u8>> {
        let mut text = format!("# {}\n", serde_json::to_string(&self.header)?);
        text.extend(self.records.iter().map(Record::to_line));
        zstd::encode_all(text.as_bytes(), zstd::DEFAULT_COMPRESSION_LEVEL)
    }

    pub(crate) fn decode(compressed: &[u8]) -> Option<Piece> {
        let mut text = String::new();
        zstd::Decoder::new(compressed).ok()?.take(LONGEST).read_to_string(&mut text).ok()?;
        if text.len() as u64 >= LONGEST {
            return None;
        }
        let mut lines = text.lines();
        let header = serde_json::from_str(lines.next()?.strip_prefix("# ")?).ok()?;
        Some(Piece {
            header,
            records: lines.map(|line| Record::from_line(line.as_bytes())).collect::<Option<_>>()?,
        })
    }
}
