//! The tools. Their names are a compatibility promise, and their comments are what a model reads.

use std::sync::mpsc;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, Tool};
use rmcp::{tool, tool_router};
use tokio::sync::oneshot;
use xscript_distill::{Brief, DEFAULT_BRIEF_BYTES, Distillate};
use xscript_query::{Archive, Conversation, Error};

use crate::arguments::{Briefed, Code, List, Note, Noting, Open, Read, Search};
use crate::page::Page;
use crate::reply::Reply;
use crate::{listing, project, reading, schema};

type Question = dyn Fn(&Archive) -> Result<Reply, Error> + Send;

/// A call of a tool, with valid arguments.
pub enum Call {
    /// It is answered from an archive, and from nothing else.
    Read(Box<Question>),
    Note(Noting),
}

/// Hands each call to the thread that opens the archive.
pub(crate) struct Tools {
    pub(crate) calls: mpsc::Sender<(Call, oneshot::Sender<Reply>)>,
}

fn distilled(
    archive: &Archive,
    open: &Open,
    text: fn(&Conversation<'_>) -> Result<String, Error>,
    note: &str,
) -> Result<Reply, Error> {
    let conversation = archive.conversation(&archive.resolve(&open.session)?.source)?;
    let mut page = Page::at(open.offset);
    page.push(&text(&conversation)?);
    Ok(Reply::of_page(&page, note))
}

#[tool_router(vis = "pub(crate)")]
impl Tools {
    /// List the archived sessions of every agent, newest first; 30 by default.
    #[tool]
    async fn list(&self, Parameters(list): Parameters<List>) -> CallToolResult {
        self.ask(Box::new(move |archive| listing::list(archive, &list))).await
    }

    /// Find what was said, planned or run in past sessions; 10 hits by default. Each has a citation for `read`.
    #[tool]
    async fn search(&self, Parameters(search): Parameters<Search>) -> CallToolResult {
        self.ask(Box::new(move |archive| listing::search(archive, &search))).await
    }

    /// One page on a past session or, with no session, on this whole project: what was wanted, decided, rejected
    /// and left open. Start here. `[L12]` and `[ID:12]` cite a line, for `read`.
    #[tool]
    async fn brief(&self, Parameters(briefed): Parameters<Briefed>) -> CallToolResult {
        let Some(session) = briefed.session.clone() else {
            return self.ask(Box::new(move |archive| project::brief(archive, &briefed))).await;
        };
        let open = Open { session, offset: briefed.offset };
        let note = "This is a selection. Check what you rely on with `read`; `distill` has every turn.";
        let text = |it: &Conversation<'_>| Ok(Brief::of(it, DEFAULT_BRIEF_BYTES)?.markdown);
        self.ask(Box::new(move |archive| distilled(archive, &open, text, note))).await
    }

    /// Which past sessions wrote a commit or some lines of a file, what the user had asked for, and what they rejected.
    #[tool]
    async fn why(&self, Parameters(code): Parameters<Code>) -> CallToolResult {
        self.ask(Box::new(move |archive| project::why(archive, &code))).await
    }

    /// A past session without tool output: every turn of the person, what it answers, and an action log.
    #[tool]
    async fn distill(&self, Parameters(open): Parameters<Open>) -> CallToolResult {
        let note = "That is all. `read` gives any cited line with its tool output.";
        self.ask(Box::new(move |archive| {
            distilled(archive, &open, |it| Ok(Distillate::of(it)?.markdown()), note)
        }))
        .await
    }

    /// Lines of a past session's transcript, with tool calls and their output. Give from and to, or a citation
    /// ID:LINE for the lines around it, or neither for all of it.
    #[tool]
    async fn read(&self, Parameters(read): Parameters<Read>) -> CallToolResult {
        self.ask(Box::new(move |archive| reading::read(archive, &read))).await
    }

    /// Keep this project's notes true: mark one done once you have finished it, reopen one that holds after all, or add
    /// what the user has decided, rejected or put off. It is marked as an agent's, and never overrides the user.
    #[tool]
    async fn note(&self, Parameters(note): Parameters<Note>) -> CallToolResult {
        match note.noting() {
            Ok(noting) => self.hand_over(Call::Note(noting)).await,
            Err(cause) => Reply::failure(&format!("cannot call note: {cause}")).into_result(),
        }
    }

    /// In the order that a model should try them, where the router's is that of the alphabet.
    pub(crate) fn all() -> [Tool; 7] {
        let tools = [
            Tools::list_tool_attr(),
            Tools::search_tool_attr(),
            Tools::brief_tool_attr(),
            Tools::distill_tool_attr(),
            Tools::read_tool_attr(),
            Tools::why_tool_attr(),
            Tools::note_tool_attr(),
        ];
        tools.map(schema::declared)
    }

    async fn ask(&self, question: Box<Question>) -> CallToolResult {
        self.hand_over(Call::Read(question)).await
    }

    async fn hand_over(&self, call: Call) -> CallToolResult {
        let (sender, receiver) = oneshot::channel();
        _ = self.calls.send((call, sender));
        receiver.await.unwrap_or_else(|_| Reply::failure("the server is stopping")).into_result()
    }
}
