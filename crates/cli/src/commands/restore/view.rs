//! Says what a restore has done, or would do.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use xscript_archive::{Action, RestoredFile, RestoredSession};
use xscript_query::moves::needed_folder;
use xscript_query::{Agent, Session};

use super::trouble::displaced;
use super::{moves, resume};
use crate::context::Context;
use crate::output::sessions::title;
use crate::output::units::{agreeing, bytes, count};
use crate::output::{note, say, text};

fn print_other_versions(restored: &RestoredSession) -> std::io::Result<()> {
    let told = restored.displaced.and_then(|it| it.version);
    let others = restored.other_versions.iter().filter(|number| Some(**number) != told);
    let numbers: Vec<String> = others.map(ToString::to_string).collect();
    let Some(session) = &restored.session else { return Ok(()) };
    if numbers.is_empty() {
        return Ok(());
    }
    say!(
        "{} {} {} turns that the restored one lacks: see `xscriptd versions {}`, and restore with --version.",
        agreeing(numbers.len(), "Version", "Versions"),
        numbers.join(", "),
        agreeing(numbers.len(), "holds", "hold"),
        text::line(&session.id)
    )
}

pub struct Printer<'a> {
    pub context: &'a Context,
    pub dry_run: bool,
    pub are_named: bool,
    pub to: Option<&'a Path>,
    pub moved_to: Option<&'a Path>,
}

impl Printer<'_> {
    fn verb(&self) -> &'static str {
        if self.dry_run { "Would restore" } else { "Restored" }
    }

    fn print_displaced(&self, restored: &RestoredSession) -> std::io::Result<()> {
        let verb = if self.dry_run { "That would take" } else { "That took" };
        displaced(restored, verb).map_or(Ok(()), |sentence| say!("{sentence}"))
    }

    fn print_files(&self, restored: &RestoredSession) -> std::io::Result<()> {
        if !self.dry_run {
            return Ok(());
        }
        for file in restored.files.iter().filter(|it| it.is_written()) {
            let verb = if matches!(file.action, Action::Created) { "create " } else { "replace" };
            say!("  {verb} {}", self.context.show(&file.path))?;
        }
        Ok(())
    }

    pub fn summary(&self, restored: &[RestoredSession]) -> Result<()> {
        restored.iter().try_for_each(|restored| self.print_files(restored))?;
        let files = || restored.iter().flat_map(|restored| &restored.files);
        let sessions = restored
            .iter()
            .filter(|it| it.session.is_some() && !it.refused && it.files.iter().any(RestoredFile::is_written))
            .count();
        let (written, size) = (
            files().filter(|it| it.is_written()).count(),
            files().filter(|it| it.is_written()).map(|file| file.bytes).sum(),
        );
        let place = self.to.map_or("in place".to_owned(), |to| format!("to {}", self.context.show(to)));
        say!(
            "{} {} {place}: {}, {}.",
            self.verb(),
            count(sessions, "session"),
            count(written, "file"),
            bytes(size)
        )?;
        let there = files().filter(|file| matches!(file.action, Action::Identical | Action::Kept)).count();
        if there > 0 {
            say!("{} {} there already.", count(there, "file"), agreeing(there, "was", "were"))?;
        }
        for &agent in Agent::ALL {
            let of_agent = restored.iter().filter(|it| it.root.agent == agent);
            let remarks: Vec<&String> = of_agent.filter_map(|it| it.remarks.first()).collect();
            if let Some(first) = remarks.first() {
                let sessions = count(remarks.len(), &format!("{agent} session"));
                let lead = agreeing(remarks.len(), "Of", "The first of");
                say!("{lead} {sessions}: {}", text::line(first))?;
            }
        }
        for restored in restored.iter().filter(|it| !it.refused) {
            self.print_displaced(restored)?;
            if restored.requested {
                print_other_versions(restored)?;
            }
        }
        if self.to.is_none() && !self.dry_run && sessions > 0 {
            say!("`xscriptd restore ID` prints the command that resumes one.")?;
            if self.are_named {
                return Ok(());
            }
            let commands: BTreeSet<&str> =
                restored.iter().filter_map(|it| it.root.agent.description().continue_command).collect();
            for command in commands {
                say!("`{command}` still opens the session that it did, in each project that had one.")?;
            }
        }
        Ok(())
    }

    pub fn session(&self, restored: &RestoredSession, session: &Session) -> Result<()> {
        let written: Vec<&RestoredFile> = restored.files.iter().filter(|it| it.is_written()).collect();
        let name = format!("{} \"{}\"", text::line(&session.id), title(session));
        let size = format!(
            "{}, {}",
            count(written.len(), "file"),
            bytes(written.iter().map(|file| file.bytes).sum())
        );
        match (restored.requested, written.is_empty()) {
            (false, true) => return Ok(()),
            (false, false) => say!("{} {name}, which goes with it: {size}.", self.verb())?,
            (true, true) => say!("{name} is there already.")?,
            (true, false) => say!("{} {name}: {size}.", self.verb())?,
        }
        self.print_files(restored)?;
        let transcript = restored.transcript.as_ref().map(|transcript| restored.root.path.join(transcript));
        if let Some(path) = transcript.filter(|path| restored.requested && !self.dry_run && path.exists()) {
            say!("  {}", self.context.show(&path))?;
        }
        restored.remarks.iter().try_for_each(|remark| say!("{}", text::line(remark)))?;
        if let Some(old) = restored.moved_from.iter().min_by_key(|path| path.components().count()) {
            say!("  moved from {}", self.context.show(old))?;
        }
        self.print_displaced(restored)?;
        let has_replaced = written.iter().any(|file| matches!(file.action, Action::Replaced));
        if has_replaced && restored.displaced.is_none() && !self.dry_run {
            say!("What was there is kept as a version.")?;
        }
        if !restored.requested {
            return Ok(());
        }
        print_other_versions(restored)?;
        if restored.in_place && !self.dry_run {
            self.print_resuming(restored, session)?;
        }
        Ok(())
    }

    fn print_resuming(&self, restored: &RestoredSession, session: &Session) -> Result<()> {
        let Some(transcript) = &restored.transcript else { return Ok(()) };
        let cwd = self.moved_to.map(|cwd| cwd.to_string_lossy().into_owned()).or(session.folder.clone());
        let Some(command) =
            resume::command(self.context, &restored.root, transcript, session, cwd.as_deref())
        else {
            return Ok(());
        };
        say!("\nResume it:\n  {command}")?;
        match self.moved_to {
            Some(folder) if !folder.is_dir() => {
                note!("Its project folder is not on this machine; check the folder given to --cwd.")
            }
            Some(_) => {}
            None => moves::note_missing(self.context, needed_folder(session).into_iter()),
        }
        if let Some(command) = session.agent.description().continue_command {
            note!(
                "Its time until cleanup starts again, and it is now the session that `{command}` picks there."
            );
        }
        Ok(())
    }
}
