//! `xscriptd handoff`

use std::path::Path;

use anyhow::{Context as _, Result};
use xscript_distill::handoff;

use crate::Outcome;
use crate::context::Context;
use crate::filters::real_folder;
use crate::output::progress::Progress;
use crate::output::say;

const EXAMPLES: &str = r#"Examples:
  claude "$(xscriptd handoff)"
  codex "$(xscriptd handoff 3bc14e04) Now add the tests.""#;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Handoff {
    /// The sessions to hand over [default: the newest of the current project]
    #[arg(value_name = "SESSION")]
    sessions: Vec<String>,
}

fn newest_of_project(context: &Context) -> Result<String> {
    let here = real_folder(Path::new("."))?;
    let home = real_folder(&context.home)?;
    let newest = context.read(|reader| Ok(handoff::newest_of_project(&reader.query, &here, &home)?))?;
    let session = newest.with_context(|| {
        format!(
            "cannot hand off: no session of {} is archived; name one from `xscriptd list`, or run `xscriptd sync`",
            context.show(&here)
        )
    })?;
    Ok(format!("{}:{}", session.agent, session.id))
}

/// The start of a command that reads this archive, wherever it is run.
pub fn program(context: &Context) -> Result<String> {
    if context.is_usual_archive && std::env::var_os("XSCRIPTD_ARCHIVE").is_none() {
        return Ok("xscriptd".into());
    }
    Ok(format!("xscriptd --archive {}", handoff::quoted(&context.settings.archive.to_string_lossy())?))
}

impl Handoff {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let wanted = if self.sessions.is_empty() { vec![newest_of_project(context)?] } else { self.sessions };
        let mut handoff = handoff::Handoff::new(program(context)?, wanted.len());
        for wanted in &wanted {
            context.converse(wanted, None, |conversation| {
                let _spinner = Progress::spinner("Distilling");
                handoff.add(conversation)
            })?;
        }
        say!("{}", handoff.prompt())?;
        Ok(Outcome::Done)
    }
}
