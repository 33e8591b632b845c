//! One window on a text of any length.

use xscript_text::untrusted::visible;

/// Leaves room for the frame in a reply of 20,000 bytes.
const PAGE_BYTES: usize = 19_000;
/// An offset is a mark times this, plus the bytes of text after that mark. Mark 0 is the start.
const PER_MARK: u64 = 1_000_000_000;
/// A client in JavaScript would round a larger offset.
const LAST_MARK: u64 = (1 << 53) / PER_MARK - 1;

/// Keeps only the part of what is pushed that starts at an offset and fits in a reply.
#[derive(Debug, Default)]
pub(crate) struct Page {
    pub(crate) text: String,
    /// Where the next page starts, once something did not fit.
    pub(crate) next: Option<u64>,
    pub(crate) offset: u64,
    /// The bytes still to be passed over before the page starts.
    to_skip: u64,
    mark: u64,
    bytes_since_mark: u64,
}

impl Page {
    pub(crate) fn at(offset: u64) -> Page {
        Page { offset, to_skip: offset, ..Page::default() }
    }

    /// For a text that will be pushed from the mark in `offset` on. That mark is given too.
    pub(crate) fn at_mark(offset: u64) -> (Page, u64) {
        let mark = offset / PER_MARK;
        (Page { offset, to_skip: offset % PER_MARK, mark, ..Page::default() }, mark)
    }

    /// Names the place of what is pushed next, so that a later call can start there.
    pub(crate) fn mark(&mut self, mark: u64) {
        if mark != self.mark && mark <= LAST_MARK {
            self.mark = mark;
            self.bytes_since_mark = 0;
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.next.is_some()
    }

    pub(crate) fn push(&mut self, text: &str) {
        if self.is_full() {
            return;
        }
        let text = visible(text);
        let start = text.floor_char_boundary(usize::try_from(self.to_skip).unwrap_or(usize::MAX));
        let mut end = text.floor_char_boundary(start + (PAGE_BYTES - self.text.len()));
        if end < text.len() {
            // End with a whole line, unless that wastes much of the page.
            let line_end = text[start..end].rfind('\n').map_or(start, |index| start + index + 1);
            if self.text.len() + (line_end - start) >= PAGE_BYTES * 3 / 4 {
                end = line_end;
            }
            self.next = Some((self.mark * PER_MARK).saturating_add(self.bytes_since_mark + end as u64));
        }
        self.text += &text[start..end];
        self.to_skip = self.to_skip.saturating_sub(text.len() as u64);
        self.bytes_since_mark += text.len() as u64;
    }
}
