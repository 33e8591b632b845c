//! What a tool answers.

use rmcp::model::{CallToolResult, ContentBlock};
use xscript_query::Error;

use crate::page::Page;
use crate::sessions::describe;
use xscript_text::untrusted::frame;

const MOST_CANDIDATES: usize = 20;

#[derive(Debug)]
pub struct Reply {
    text: String,
    is_error: bool,
}

impl Reply {
    /// `note` is the server's own advice. It stands outside the frame, so it must hold nothing from a transcript.
    pub(crate) fn of_page(page: &Page, note: &str) -> Reply {
        if page.text.is_empty() && page.offset > 0 {
            let offset = page.offset;
            return Reply::failure(&format!(
                "the text ends before offset {offset}; leave out offset to start again"
            ));
        }
        let ending = page.next.map_or(note.to_owned(), |next| {
            format!("There is more: call again with the same arguments and \"offset\": {next}")
        });
        let text = if page.text.is_empty() { ending } else { format!("{}\n{ending}", frame(&page.text)) };
        Reply { text, is_error: false }
    }

    /// What has become of a note. `advice` stands outside the frame.
    pub fn of_note(text: &str, advice: &str) -> Reply {
        let mut page = Page::at(0);
        page.push(text);
        Reply::of_page(&page, advice)
    }

    /// A tool error. It is framed too, as it may name files and sessions.
    pub fn failure(message: &str) -> Reply {
        Reply::advising(message, "")
    }

    pub fn of_error(error: &Error) -> Reply {
        let (Error::UnknownSession { similar: sessions, .. }
        | Error::AmbiguousSession { candidates: sessions, .. }) = error
        else {
            return Reply::failure(&error.to_string());
        };
        let mut message = error.to_string();
        for session in sessions.iter().take(MOST_CANDIDATES) {
            message += &format!("\ncandidate: {}", describe(session));
        }
        Reply::advising(&message, " Give an id from `list` or `search`; paths are not read.")
    }

    /// Adds a line for the person about the archive itself, which must hold nothing from a transcript.
    #[must_use]
    pub fn with_warning(mut self, warning: Option<String>) -> Reply {
        if let Some(warning) = warning {
            self.text += &format!("\nTell the user that xscriptd needs attention: {warning}");
        }
        self
    }

    pub(crate) fn after(self, line: &str) -> Reply {
        Reply { text: format!("{line}\n{}", self.text), ..self }
    }

    fn advising(message: &str, advice: &str) -> Reply {
        let mut page = Page::at(0);
        page.push(message);
        Reply { text: format!("The call failed.{advice}\n{}", frame(&page.text)), is_error: true }
    }

    pub(crate) fn into_result(self) -> CallToolResult {
        let content = vec![ContentBlock::text(self.text)];
        if self.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
    }
}
