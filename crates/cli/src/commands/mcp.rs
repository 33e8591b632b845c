use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow};
use xscript_health::lapse;
use xscript_ledger::{Author, Closing};
use xscript_mcp::{Call, Noting, Reply};
use xscript_notetaker::{Correction, add_note, correct};

use super::note::latest_session;
use crate::Outcome;
use crate::context::Context;
use crate::output::note;

const SET_UP: &str = "Set it up once:  xscriptd connect AGENT";

#[derive(Debug, clap::Args)]
#[command(after_help = SET_UP)]
pub struct Mcp {
    /// Speak on stdin and stdout, as is the default
    #[arg(long = "stdio")]
    _stdio: bool,
}

fn keep(context: &Context, noting: &Noting) -> Result<Reply> {
    let by = &Author::Agent;
    match noting {
        Noting::Done { id } => {
            let note = correct(context, by, id, Correction::Close(Closing::Done))?;
            Ok(Reply::of_note(&note.text, "That note is now done. The action reopen takes it back."))
        }
        Noting::Reopen { id } => {
            let note = correct(context, by, id, Correction::Reopen)?;
            Ok(Reply::of_note(&note.text, "That note holds again. The action done takes it back."))
        }
        Noting::Add { kind, text } => {
            let id = add_note(context, by, *kind, text, latest_session)?;
            let advice = format!(
                "Added as {id}. No session starts with it until a review has weighed it. The user can take it back:  xscriptd note drop {id}"
            );
            Ok(Reply::of_note("", &advice))
        }
    }
}

fn answer(context: &Context, call: &Call) -> Reply {
    let reply = match call {
        Call::Read(question) => context.read(|reader| Ok(question(&reader.query)?)),
        Call::Note(noting) => keep(context, noting),
    };
    let reply = reply.unwrap_or_else(|error| {
        error.downcast_ref().map_or_else(|| Reply::failure(&format!("{error:#}")), Reply::of_error)
    });
    reply.with_warning(lapse::warning(context))
}

impl Mcp {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        if io::stdin().is_terminal() {
            note!("This waits for an MCP client on stdin; Ctrl-D ends it.\n{SET_UP}");
        }
        xscript_mcp::serve(|call| answer(context, call))
            .map_err(|cause| anyhow!("cannot serve MCP on stdin and stdout: {cause}\n{SET_UP}"))?;
        Ok(Outcome::Done)
    }
}
