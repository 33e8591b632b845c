//! One window on a text of any length.

use crate::untrusted::visible;

/// Leaves room for the frame in a reply of 20,000 bytes.
const PAGE_BYTES: usize = 19_000;

/// Keeps only the part of what is pushed that starts at an offset and fits in a reply.
#[derive(Debug, Default)]
pub(crate) struct Page {
    pub(crate) text: String,
    /// Where the next page starts, once something did not fit.
    pub(crate) next: Option<usize>,
    pub(crate) offset: usize,
    pub(crate) pushed: usize,
}

impl Page {
    pub(crate) fn at(offset: usize) -> Page {
        Page { offset, ..Page::default() }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.next.is_some()
    }

    pub(crate) fn push(&mut self, text: &str) {
        if self.is_full() {
            return;
        }
        let text = visible(text);
        let start = text.floor_char_boundary(self.offset.saturating_sub(self.pushed));
        let mut end = text.floor_char_boundary(start + (PAGE_BYTES - self.text.len()));
        if end < text.len() {
            // End with a whole line, unless that wastes much of the page.
            let line_end = text[start..end].rfind('\n').map_or(start, |index| start + index + 1);
            if self.text.len() + (line_end - start) >= PAGE_BYTES * 3 / 4 {
                end = line_end;
            }
            self.next = Some(self.pushed + end);
        }
        self.text += &text[start..end];
        self.pushed += text.len();
    }
}
