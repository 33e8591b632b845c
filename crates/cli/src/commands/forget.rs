//! `xscriptd forget`

use std::collections::HashMap;
use std::io::{self, Write};

use anyhow::{Result, bail};
use xscript_archive::SessionKey;
use xscript_health::problem;
use xscript_query::{Session, State};
use xscript_setup::remotes;

use crate::Outcome;
use crate::context::{Context, session_key};
use crate::output::progress::Progress;
use crate::output::sessions::table;
use crate::output::units::{agreeing, count};
use crate::output::{note, say};

#[derive(Debug, clap::Args)]
pub struct Forget {
    /// The sessions. Their subagents go with them
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<String>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

fn look_up<'a>(
    context: &Context,
    keys: impl IntoIterator<Item = &'a SessionKey> + Copy,
) -> Result<Vec<Session>> {
    context.read(|reader| {
        keys.into_iter().map(|key| Ok(reader.query.session(&format!("{}:{}", key.agent, key.id))?)).collect()
    })
}

fn confirm(sessions: &[Session]) -> Result<()> {
    table(sessions, &HashMap::new()).iter().for_each(|line| note!("{}", console::strip_ansi_codes(line)));
    write!(
        io::stderr(),
        "\nForget {} for good? This cannot be undone. [y/N] ",
        count(sessions.len(), "session")
    )?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        note!();
    }
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        bail!("nothing was forgotten; answer y, or pass --yes");
    }
    Ok(())
}

impl Forget {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let resumed = context.maintain(|archive| {
            archive.index_if_room(&Progress::new()).and_then(|()| archive.finish_forgetting(&Progress::new()))
        })?;
        if resumed {
            note!("Finished erasing what an interrupted `forget` had left.");
        }
        let keys: Vec<SessionKey> = context.read(|reader| {
            let wanted = self
                .sessions
                .iter()
                .filter(|wanted| !reader.view.index.catalog().is_forgotten_id(wanted).unwrap_or(false));
            wanted.map(|wanted| Ok(session_key(&reader.whole_session(wanted)?))).collect()
        })?;
        if keys.is_empty() {
            say!("Already forgotten.")?;
            return Ok(Outcome::Done);
        }
        let plan = context.maintain(|archive| archive.plan_forgetting(&keys))?;
        let (sessions, copies) = (look_up(context, &plan.sessions)?, look_up(context, &plan.copies)?);
        if !self.yes {
            confirm(&sessions)?;
        }
        // This is read first, because forgetting also erases what the archive knows of those folders.
        let mut remote_notes = Vec::new();
        for (name, remote) in remotes::all(context)? {
            remote_notes.push(format!(
                "\nThe next push removes it from this machine's folder of the remote {name}:  xscriptd push"
            ));
            let holders = context.maintain(|archive| Ok(remote.holders(archive, &plan.sessions)))??;
            remote_notes.extend(holders.iter().map(|holder| problem::still_held(&remote, holder)));
        }
        let kept = context.maintain(|archive| {
            archive.forget(&keys, &Progress::new())?;
            archive.left_to_erase()
        })?;
        say!(
            "Forgot {}. {} will not be archived again.",
            count(sessions.len(), "session"),
            agreeing(sessions.len(), "It", "They")
        )?;
        if sessions.iter().any(|session| matches!(session.state, State::Present | State::Shrunk)) {
            say!("The agent's own files were not touched.")?;
        }
        if !copies.is_empty() {
            say!("\nThese share its history through a fork, and still hold a copy of that part:")?;
            say!("{}", table(&copies, &HashMap::new()).join("\n"))?;
        }
        remote_notes.iter().try_for_each(|line| say!("{line}"))?;
        if !kept.is_empty() {
            note!(
                "\nThese damaged files may still hold its text. They were kept, because they may be all that is left of"
            );
            note!(
                "other sessions, and go once those are mended or forgotten. To erase them now, delete them."
            );
            kept.iter().for_each(|path| note!("  {}", context.show(path)));
        }
        Ok(Outcome::attention_if(!kept.is_empty()))
    }
}
