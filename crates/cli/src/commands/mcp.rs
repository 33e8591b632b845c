//! `xscriptd mcp`

use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow};
use xscript_health::lapse;
use xscript_mcp::{Call, Reply};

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

fn answer(context: &Context, call: &Call) -> Reply {
    let reply = context.read(|reader| Ok(call(&reader.query)?)).unwrap_or_else(|error| {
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
