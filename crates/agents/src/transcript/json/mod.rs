//! A borrowed view of a JSON record that decodes only what is asked for.
//!
//! serde_json rejects a whole record for one lone surrogate, invalid byte or field of another type, and a
//! repaired copy of a long line would double its memory. Here such a flaw costs only the value that has it.

mod export;
mod scan;

use jiff::Timestamp;

pub(crate) use export::{compact, quoted};
use scan::Node;
pub(crate) use scan::{Broken, Index, is_blank};

use super::digest::Digest;
use super::text::Text;

/// The longest id, name or version that is believed.
const LONGEST_LABEL: usize = 256;

/// A value, or the absence of one. Asking for the wrong type gives nothing, never an error.
#[derive(Clone, Copy, Default)]
pub(crate) struct Json<'a> {
    bytes: &'a [u8],
    /// Its own node, then those of everything in it.
    nodes: &'a [Node],
}

impl<'a> Json<'a> {
    pub fn raw(self) -> &'a [u8] {
        self.nodes.first().map_or(&[], |node| &self.bytes[node.value.range()])
    }

    /// Where it lies in the text that was indexed.
    pub fn range(self) -> std::ops::Range<usize> {
        self.nodes.first().map_or(0..0, |node| node.value.range())
    }

    /// Whether it is there and not null.
    pub fn exists(self) -> bool {
        !matches!(self.raw(), b"" | b"null")
    }

    pub fn or(self, other: Json<'a>) -> Json<'a> {
        if self.exists() { self } else { other }
    }

    pub fn is_true(self) -> bool {
        self.raw() == b"true"
    }

    pub fn is_string(self) -> bool {
        self.raw().starts_with(b"\"")
    }

    pub fn is_object(self) -> bool {
        self.raw().starts_with(b"{")
    }

    pub fn get(self, key: &str) -> Json<'a> {
        self.members().find(|member| member.raw_key() == key.as_bytes()).unwrap_or_default()
    }

    /// The elements of an array, or the values of an object.
    pub fn members(self) -> impl Iterator<Item = Json<'a>> {
        let mut rest = self.nodes.get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let nodes;
            (nodes, rest) = rest.split_at_checked(rest.first()?.size as usize)?;
            Some(Json { bytes: self.bytes, nodes })
        })
    }

    /// The elements of an array; any other value is its own only element.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        let is_array = self.raw().starts_with(b"[");
        let (list, single) =
            if is_array { (self, None) } else { (Json::default(), self.exists().then_some(self)) };
        list.members().chain(single)
    }

    /// The name that it has in its object.
    pub fn key(self) -> String {
        let mut text = Text::new();
        text.push_escaped(self.raw_key());
        text.finish()
    }

    /// The inside of a string as written; empty for any other value.
    pub fn escaped(self) -> &'a [u8] {
        match self.raw() {
            [b'"', inside @ .., b'"'] => inside,
            _ => &[],
        }
    }

    /// A short string that needs no decoding, such as a type or an id; else the empty string.
    pub fn word(self) -> &'a str {
        Some(self.escaped())
            .filter(|bytes| bytes.len() <= LONGEST_LABEL)
            .and_then(|bytes| str::from_utf8(bytes).ok())
            .unwrap_or_default()
    }

    /// The `type` of an object.
    pub fn kind(self) -> &'a str {
        self.get("type").word()
    }

    /// A decoded string; empty for any other value.
    pub fn text(self) -> String {
        let mut text = Text::new();
        text.push_escaped(self.escaped());
        text.finish()
    }

    /// A string that is neither empty nor longer than `limit`, and so may be kept in a parser's state.
    pub fn bounded(self, limit: usize) -> Option<String> {
        let mut text = Text::up_to(limit);
        text.push_escaped(self.escaped());
        (!text.is_clipped()).then(|| text.finish()).filter(|text| !text.is_empty())
    }

    pub fn label(self) -> Option<String> {
        self.bounded(LONGEST_LABEL)
    }

    /// Of a string as it is written, to stand for an id of any length.
    pub fn digest(self) -> u64 {
        Digest::of(self.escaped()).finish()
    }

    pub fn integer(self) -> Option<i64> {
        let digits = if self.is_string() { self.word() } else { str::from_utf8(self.raw()).ok()? };
        digits.parse().ok().or_else(|| digits.parse::<f64>().ok().map(|number| number as i64))
    }

    pub fn unsigned(self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    /// A number of things; 0 if it is missing, or too large to be true and to be summed safely.
    pub fn count(self) -> u64 {
        self.unsigned().filter(|count| *count < 1 << 40).unwrap_or(0)
    }

    /// A time in RFC 3339, or in milliseconds since 1970.
    pub fn time(self) -> Option<Timestamp> {
        match self.is_string() {
            true => self.word().parse().ok(),
            false => Timestamp::from_millisecond(self.integer()?).ok(),
        }
    }

    fn raw_key(self) -> &'a [u8] {
        self.nodes.first().map_or(&[], |node| &self.bytes[node.key.range()])
    }
}
