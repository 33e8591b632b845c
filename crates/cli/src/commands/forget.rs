use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use xscript_archive::{Doomed, FileKey, SessionKey};
use xscript_health::problem;
use xscript_query::{Session, State};
use xscript_setup::remotes;

use crate::Outcome;
use crate::context::{Context, absolute};
use crate::output::progress::Progress;
use crate::output::sessions::table;
use crate::output::units::{agreeing, count};
use crate::output::{note, say, text};
use crate::reader::{Reader, path_and_line};

#[derive(Debug, clap::Args)]
pub struct Forget {
    /// The sessions, with all that belongs to them; or files of no session
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<String>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

/// Only a session with a transcript has a row.
fn look_up<'a>(
    context: &Context,
    keys: impl IntoIterator<Item = &'a SessionKey> + Copy,
) -> Result<Vec<Session>> {
    context.read(|reader| {
        let found = keys
            .into_iter()
            .filter_map(|key| reader.query.session(&format!("{}:{}", key.agent, key.id)).ok());
        Ok(found.filter(|it| keys.into_iter().any(|key| key.id == it.id)).collect())
    })
}

/// The session, or else the file of no session, that `wanted` names. The name is empty for a session.
fn resolve(context: &Context, reader: &Reader, wanted: &str) -> Result<FileKey> {
    let path = absolute(Path::new(wanted))?;
    if let Some(key) = reader.view().doomed_by_name(&context.settings, wanted, &path)? {
        return Ok(key);
    }
    let reference = reader.resolve(wanted)?;
    let file = reader.query.file(&reference.source)?;
    let is_path = reader.query.resolve(wanted).is_err() && path_and_line(wanted).1.is_none();
    let source = reference.source;
    // Whoever names one line, part or version does not expect the rest to go with it.
    let has_part = file.session.is_some() && wanted.contains('/');
    ensure!(
        is_path || (reference.line.is_none() && source.version.is_none() && !has_part),
        "cannot erase only {wanted}: a session goes whole, so give its id alone"
    );
    let name = if file.session.is_none() { source.session } else { String::new() };
    Ok(FileKey { agent: file.agent.name().into(), session: file.session.unwrap_or_default(), name })
}

/// A Gemini subagent's id stands only for files of its parent, and has no row.
fn session_count(rows: &[Session], doomed: &Doomed) -> usize {
    rows.len().max(doomed.sessions.len())
}

/// `2 sessions and 1 file`.
fn amount(rows: &[Session], doomed: &Doomed) -> String {
    let (sessions, files) = (session_count(rows, doomed), doomed.files.len());
    match (sessions, files) {
        (_, 0) => count(sessions, "session"),
        (0, _) => count(files, "file"),
        _ => format!("{} and {}", count(sessions, "session"), count(files, "file")),
    }
}

fn confirm(sessions: &[Session], doomed: &Doomed) -> Result<()> {
    if !sessions.is_empty() {
        table(sessions, &HashMap::new()).iter().for_each(|line| note!("{}", console::strip_ansi_codes(line)));
    }
    let unlisted =
        doomed.sessions.iter().map(|key| &key.id).filter(|id| sessions.iter().all(|it| it.id != **id));
    unlisted.chain(doomed.files.iter().map(|file| &file.name)).for_each(|name| note!("{}", text::line(name)));
    write!(io::stderr(), "\nForget {} for good? This cannot be undone. [y/N] ", amount(sessions, doomed))?;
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
            xscript_archive::index_if_room(archive, &Progress::new())
                .and_then(|()| xscript_archive::finish_forgetting(archive, &Progress::new()))
        })?;
        if resumed {
            note!("Finished erasing what an interrupted `forget` had left.");
        }
        let doomed = context.read(|reader| {
            let mut doomed = Doomed::default();
            for wanted in &self.sessions {
                let key = resolve(context, reader, wanted)?;
                match SessionKey::of(&key.agent, &key.session) {
                    Some(session) => doomed.sessions.push(session),
                    None if key.session.is_empty() => doomed.files.push(key),
                    None => {
                        bail!("cannot forget {wanted}: this xscriptd does not know its agent; upgrade it")
                    }
                }
            }
            Ok(doomed)
        })?;
        let make_plan = || {
            context.maintain(|archive| xscript_archive::plan_forgetting(archive, &doomed, &Progress::new()))
        };
        let mut plan = make_plan()?;
        if !plan.holds_any {
            say!("Already forgotten.")?;
            if !plan.stray_chats.is_empty() {
                say!("\nThese saved chats are of no archived session. To erase one, forget it by its path:")?;
                plan.stray_chats.iter().try_for_each(|path| say!("  {}", context.show(path)))?;
            }
            return Ok(Outcome::Done);
        }
        if !self.yes {
            confirm(&look_up(context, &plan.sessions)?, &doomed)?;
            // The question may have waited for long.
            plan = make_plan()?;
        }
        let (sessions, copies) = (look_up(context, &plan.sessions)?, look_up(context, &plan.copies)?);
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
            xscript_archive::forget(archive, &plan, &Progress::new())?;
            xscript_archive::left_to_erase(archive.store())
        })?;
        let they = agreeing(session_count(&sessions, &doomed) + doomed.files.len(), "It", "They");
        say!("Forgot {}. {they} will not be archived again.", amount(&sessions, &doomed))?;
        if sessions.iter().any(|session| matches!(session.state, State::Present | State::Shrunk)) {
            say!("The agent's own files were not touched.")?;
        }
        if !copies.is_empty() {
            say!("\nThese share its history through a fork, and still hold a copy of that part:")?;
            say!("{}", table(&copies, &HashMap::new()).join("\n"))?;
        }
        if !plan.shared_chats.is_empty() {
            say!(
                "\nThese saved chats hold its turns and another session's. To erase one, forget it by its path:"
            )?;
            plan.shared_chats.iter().try_for_each(|path| say!("  {}", context.show(path)))?;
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
