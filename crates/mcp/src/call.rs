//! A call of a tool.

use rmcp::model::JsonObject;
use xscript_distill::{DEFAULT_BRIEF_BYTES, Distillate};
use xscript_query::{Archive, Error, Filter};

use crate::arguments::Arguments;
use crate::page::Page;
use crate::tools::Tool;
use crate::{Reply, listing, reading};

/// A call of a tool, with valid arguments.
#[derive(Debug)]
pub struct Call {
    tool: Tool,
    arguments: Arguments,
    filter: Filter,
}

impl Call {
    pub(crate) fn new(tool: Tool, given: JsonObject) -> Result<Call, String> {
        let arguments = Arguments::parse(tool, given)?;
        Ok(Call { tool, filter: arguments.filter()?, arguments })
    }

    /// Answers it from `archive`, and from nothing else.
    pub fn answer(&self, archive: &Archive) -> Result<Reply, Error> {
        let Call { tool, arguments, filter } = self;
        let mut page = Page::at(arguments.offset);
        let distillate = || Distillate::of(&archive.conversation(&reading::cited(&arguments.session).0)?);
        let note = match tool {
            Tool::List => listing::list(archive, arguments, filter, &mut page)?,
            Tool::Search => listing::search(archive, arguments, filter, &mut page)?,
            Tool::Read => reading::read(archive, arguments, &mut page)?,
            Tool::Brief => {
                page.push(&distillate()?.brief(DEFAULT_BRIEF_BYTES).markdown());
                "This is a selection. Check what you rely on with `read`; `distill` has every turn.".into()
            }
            Tool::Distill => {
                page.push(&distillate()?.markdown());
                "That is all. `read` gives any cited line with its tool output.".into()
            }
        };
        Ok(Reply::of_page(&page, &note))
    }
}
