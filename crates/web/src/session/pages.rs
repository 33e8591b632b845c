//! Cuts a transcript into pages. Where one ends does not depend on how it was reached, so paging back mirrors paging on.
//!
//! Each stretch of 300 lines begins a page, and is cut further where it holds too much text. So finding a page takes
//! the reading of one stretch.

use xscript_query::{Conversation, Error, Outline, Step, Window};

const LINES_PER_STRETCH: u64 = 300;
/// In bytes of text.
const LONGEST_PAGE: usize = 768 << 10;

#[derive(Clone, Copy)]
pub(super) enum Start {
    /// The one with this line, or else the next that has anything.
    From(u64),
    /// The same, with the line marked.
    Cited(u64),
    /// The last that has anything before this line.
    Before(u64),
}

#[derive(Default)]
pub(super) struct Page {
    pub first: u64,
    pub last: u64,
    pub steps: Vec<Step>,
    /// The first line after it that says anything.
    pub next: Option<u64>,
}

/// It is empty if its whole stretch is.
fn page_with(conversation: &Conversation<'_>, wanted: u64) -> Result<Page, Error> {
    let first = (wanted.max(1) - 1) / LINES_PER_STRETCH * LINES_PER_STRETCH + 1;
    let end = first.saturating_add(LINES_PER_STRETCH - 1);
    let mut page = Page { first, ..Page::default() };
    let mut bytes = 0;
    let ending = conversation.outline(&Outline::default().page(Window::from_line(first)), &mut |step| {
        if let Step::Entry { entry, result } = &step {
            let line = entry.event.line;
            let is_full = bytes > LONGEST_PAGE && line > page.last;
            if line > end || (is_full && line > wanted) {
                page.next = Some(page.next.map_or(line, |next| next.min(line)));
                // The page is full, which is no failure.
                return Err(None);
            }
            if is_full {
                (page.first, bytes) = (line, 0);
                page.steps.clear();
            }
            // A result in the next stretch tells how its call went. It counts as a line of that page.
            let beyond = result.as_ref().map(|result| result.event.line).filter(|line| *line > end);
            page.next = page.next.into_iter().chain(beyond).min();
            for shown in [entry].into_iter().chain(result.as_deref()).filter(|it| it.event.line <= end) {
                page.last = page.last.max(shown.event.line);
                bytes += shown.event.body.text().len();
            }
        }
        page.steps.push(step);
        Ok(())
    });
    if let Err(Some(error)) = ending { Err(error) } else { Ok(page) }
}

fn last_before(conversation: &Conversation<'_>, line: u64) -> Result<Page, Error> {
    let mut page = page_with(conversation, line.saturating_sub(1))?;
    while page.steps.is_empty() && page.first > 1 {
        page = page_with(conversation, page.first - 1)?;
    }
    Ok(page)
}

impl Page {
    /// The last line that is counted to it, of a file with `total`.
    pub(super) fn end(&self, total: u64) -> u64 {
        let end_of_stretch = self.first.div_ceil(LINES_PER_STRETCH).saturating_mul(LINES_PER_STRETCH);
        self.next.map_or(total, |next| end_of_stretch.min(next - 1))
    }

    /// A line past the end gives the last page.
    pub(super) fn at(conversation: &Conversation<'_>, start: Start) -> Result<Page, Error> {
        let past_end = conversation.last_line()?.saturating_add(1);
        let line = match start {
            Start::Before(line) => return last_before(conversation, line.min(past_end)),
            Start::From(line) | Start::Cited(line) => line,
        };
        match page_with(conversation, line)? {
            page if !page.steps.is_empty() => Ok(page),
            Page { next: Some(next), .. } => page_with(conversation, next),
            page => last_before(conversation, page.first.min(past_end)),
        }
    }
}
