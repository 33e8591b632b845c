//! Finds where the values of a JSON object lie, in one pass and without looking inside strings.

use std::ops::Range;

use memchr::memchr;

use super::Json;

/// Deeper values are stepped over as a whole, which bounds the recursion. No format needs them.
const DEEPEST: usize = 9;

/// Further values at one depth are stepped over too, which bounds the index to about 5 MiB.
const WIDEST: u32 = 24 << 10;

#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// Input is at most a line, so its offsets fit.
    fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// One value. The nodes of its members follow it.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    /// Without its quotes; empty outside an object.
    pub key: Span,
    pub value: Span,
    /// How many nodes it takes, its own included.
    pub size: u32,
}

/// Where the input stopped being JSON.
pub(crate) struct Broken {
    pub at: usize,
    /// The start of the innermost object or array that was open there.
    pub within: usize,
}

/// Memory for the positions of one object's values, to be used again for the next.
#[derive(Default)]
pub(crate) struct Index {
    nodes: Vec<Node>,
}

impl Index {
    /// The object with which `bytes` begin.
    pub fn object<'a>(&'a mut self, bytes: &'a [u8]) -> Result<Json<'a>, Broken> {
        self.nodes.clear();
        let mut scanner =
            Scanner { bytes, at: 0, nodes: &mut self.nodes, widths: [0; DEEPEST + 1], within: 0 };
        if scanner.peek() != Some(b'{') || scanner.value(Span::default(), 0).is_none() {
            return Err(Broken { at: scanner.at, within: scanner.within });
        }
        Ok(Json { bytes, nodes: &self.nodes })
    }
}

/// White space, or what a crash leaves in place of data that was never written.
pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | 0)
}

/// The position just after the string whose opening quote is at `start`.
pub(super) fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        let quote = at + memchr(b'"', &bytes[at..])?;
        let backslashes = bytes[at..quote].iter().rev().take_while(|byte| **byte == b'\\').count();
        at = quote + 1;
        if backslashes % 2 == 0 {
            return Some(at);
        }
    }
}

struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    nodes: &'a mut Vec<Node>,
    widths: [u32; DEEPEST + 1],
    within: usize,
}

impl Scanner<'_> {
    /// Moves to the next byte that is not blank.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                byte if is_blank(byte) => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn take(&mut self, expected: u8) -> bool {
        let found = self.peek() == Some(expected);
        self.at += usize::from(found);
        found
    }

    fn value(&mut self, key: Span, depth: usize) -> Option<()> {
        let first = self.peek()?;
        // A long list must leave room for the fields that follow it.
        let limit = if key.range().is_empty() { WIDEST / 2 } else { WIDEST };
        match self.widths.get_mut(depth) {
            Some(width) if *width < limit => *width += 1,
            _ => return self.step_over(),
        }
        let (start, node) = (self.at, self.nodes.len());
        self.nodes.push(Node::default());
        match first {
            b'{' => self.members(b'}', depth + 1),
            b'[' => self.members(b']', depth + 1),
            b'"' => self.string(),
            _ => self.scalar(),
        }?;
        self.nodes[node] =
            Node { key, value: Span::new(start, self.at), size: (self.nodes.len() - node) as u32 };
        Some(())
    }

    fn members(&mut self, close: u8, depth: usize) -> Option<()> {
        let outer = std::mem::replace(&mut self.within, self.at);
        self.at += 1;
        let mut has_more = self.peek()? != close;
        while has_more {
            let key = if close == b'}' { self.key()? } else { Span::default() };
            self.value(key, depth)?;
            has_more = self.take(b',');
        }
        self.take(close).then(|| self.within = outer)
    }

    fn key(&mut self) -> Option<Span> {
        self.peek().filter(|byte| *byte == b'"')?;
        let start = self.at;
        self.string()?;
        let key = Span::new(start + 1, self.at - 1);
        self.take(b':').then_some(key)
    }

    fn string(&mut self) -> Option<()> {
        let end = string_end(self.bytes, self.at);
        self.at = end.unwrap_or(self.bytes.len());
        end.map(drop)
    }

    fn scalar(&mut self) -> Option<()> {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
        let length = self.bytes[self.at..].iter().take_while(is_part).count();
        self.at += length;
        (length > 0).then_some(())
    }

    /// Passes a value of any depth by counting its brackets.
    fn step_over(&mut self) -> Option<()> {
        let mut open = 0_usize;
        // Wraps around, which only blurs where a break is said to lie.
        let mut outer = [0; 32];
        loop {
            let next = self.peek()?;
            match next {
                b'{' | b'[' => {
                    outer[open % outer.len()] = std::mem::replace(&mut self.within, self.at);
                    open += 1;
                    self.at += 1;
                    self.peek().filter(|first| next == b'[' || matches!(first, b'"' | b'}'))?;
                    continue;
                }
                b',' | b':' if open > 0 => {
                    self.at += 1;
                    continue;
                }
                b'}' | b']' => {
                    open = open.checked_sub(1)?;
                    self.within = outer[open % outer.len()];
                    self.at += 1;
                }
                b'"' => self.string()?,
                _ => self.scalar()?,
            }
            if open == 0 {
                return Some(());
            }
            // Anything else means that the record was cut and another begins.
            self.peek().filter(|next| matches!(next, b',' | b':' | b'}' | b']'))?;
        }
    }
}
