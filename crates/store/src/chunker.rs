//! Cuts a stream where its content says, so that repeated content gives repeated chunks.

use std::io::{self, Read};

use fastcdc::v2020::FastCDC;

use crate::{Chunk, LARGEST_CHUNK};

/// Only the last chunk of a stream is shorter than this.
pub const SMALLEST_CUT: usize = 8 << 10;
const AVERAGE: usize = 32 << 10;
const LARGEST: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// Each in a file of its own: quick, for a few small appends.
    Loose,
    /// Together in solid packs: small.
    Packed,
}

/// Yields the chunks of a stream from one reused buffer, for [`crate::Stage::fill`].
pub struct Chunker<R> {
    input: R,
    pub(crate) packing: Packing,
    buffer: Vec<u8>,
    start: usize,
    at_end: bool,
}

impl<R: Read> Chunker<R> {
    /// Cuts by content for packs. A loose object costs a file, so those are cut only at the size limit.
    pub fn new(input: R, packing: Packing) -> Chunker<R> {
        Chunker { input, packing, buffer: Vec::new(), start: 0, at_end: false }
    }

    /// The next chunk, which is empty at the end of the stream.
    pub(crate) fn peek(&mut self) -> io::Result<&[u8]> {
        let largest = match self.packing {
            Packing::Packed => LARGEST,
            Packing::Loose => LARGEST_CHUNK,
        };
        if !self.at_end && self.buffer.len() - self.start < largest {
            self.buffer.drain(..self.start);
            self.start = 0;
            let wanted = LARGEST_CHUNK - self.buffer.len();
            self.buffer.reserve(wanted);
            self.at_end = (&mut self.input).take(wanted as u64).read_to_end(&mut self.buffer)? < wanted;
        }
        let rest = &self.buffer[self.start..];
        let length = match self.packing {
            Packing::Packed => {
                FastCDC::new(rest, SMALLEST_CUT, AVERAGE, LARGEST).next().map_or(0, |cut| cut.length)
            }
            Packing::Loose => rest.len(),
        };
        Ok(&rest[..length])
    }

    /// Moves past the chunk that [`Chunker::peek`] gave.
    pub(crate) fn pass(&mut self, chunk: Chunk) {
        self.start += chunk.length as usize;
    }
}
