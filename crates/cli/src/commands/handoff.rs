//! `xscriptd handoff`

use std::path::Path;

use anyhow::Result;
use xscript_distill::handoff;

use crate::Outcome;
use crate::context::Context;
use crate::filters::{project_here, real_folder};
use crate::output::progress::Progress;
use crate::output::{say, text};

const EXAMPLES: &str = r#"Examples:
  claude "$(xscriptd handoff)"
  codex "$(xscriptd handoff 3bc14e04) Now add the tests.""#;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Handoff {
    /// The sessions to hand over [default: this project's last, with all that is open or rejected]
    #[arg(value_name = "SESSION")]
    sessions: Vec<String>,
}

/// The project's last session of substance, and what its others left open or rejected.
fn of_project(context: &Context) -> Result<handoff::Handoff> {
    let project = project_here()?;
    context.read(|reader| {
        let _spinner = Progress::spinner("Distilling");
        let archive = &reader.query;
        let Some(session) = handoff::last_of_substance(archive, &project)? else {
            let nearest = archive.nearest_project(&project)?.and_then(|it| text::shell_word(&it.ask_for));
            let nearest = nearest.map(|it| format!(" (the nearest project: `xscriptd list --project {it}`)")).unwrap_or_default();
            anyhow::bail!(
                "cannot hand off: no session of {} is archived; name one from `xscriptd list`{nearest}, or run `xscriptd sync`",
                context.show(&real_folder(Path::new("."))?)
            );
        };
        // The project's part takes the room of a second session.
        let mut handoff = handoff::Handoff::new(program(context)?, 2);
        handoff.add::<anyhow::Error>(&archive.conversation(&archive.cite(&session)?)?)?;
        handoff.add_project(archive, &project, &session)?;
        Ok(handoff)
    })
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
        if self.sessions.is_empty() {
            say!("{}", of_project(context)?.prompt())?;
            return Ok(Outcome::Done);
        }
        let mut handoff = handoff::Handoff::new(program(context)?, self.sessions.len());
        for wanted in &self.sessions {
            context.converse(wanted, None, |conversation| {
                let _spinner = Progress::spinner("Distilling");
                handoff.add(conversation)
            })?;
        }
        say!("{}", handoff.prompt())?;
        Ok(Outcome::Done)
    }
}
