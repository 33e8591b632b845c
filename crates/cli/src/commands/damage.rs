//! Names the damage that `verify` and `reindex` find.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use xscript_archive::{FileKey, Verdict};
use xscript_health::problem::RECOVER;

use crate::context::Context;
use crate::output::sessions::title;
use crate::output::units::count;
use crate::output::{note, say, text};

const MOST_FAULTS_SHOWN: usize = 20;

pub fn advise(verdict: &Verdict) {
    if verdict.needs_repair() {
        note!("The archive is damaged; run `xscriptd verify --repair`.");
    } else if !verdict.unaccounted.is_empty() {
        note!("The journal has lost lines; run `{RECOVER}`.");
    }
}

pub fn print_faults(verdict: &Verdict) -> Result<()> {
    let mut faults: Vec<String> = verdict.faults.iter().chain(&verdict.journal).cloned().collect();
    faults.extend(verdict.unreadable.iter().map(ToString::to_string));
    let unaccounted = verdict.unaccounted.iter().map(|pack| pack.file_name());
    faults.extend(
        unaccounted
            .map(|name| format!("the stored file {name} holds text that the journal does not account for")),
    );
    faults.iter().take(MOST_FAULTS_SHOWN).try_for_each(|fault| say!("  {}", text::line(fault)))?;
    if faults.len() > MOST_FAULTS_SHOWN {
        say!("  and {}", count(faults.len() - MOST_FAULTS_SHOWN, "more fault"))?;
    }
    Ok(())
}

pub fn print_sessions(context: &Context, heading: &str, files: &BTreeSet<FileKey>) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let mut owners: BTreeMap<(&str, &str), u64> = BTreeMap::new();
    for file in files {
        *owners
            .entry((&file.agent, if file.session.is_empty() { &file.name } else { &file.session }))
            .or_default() += 1;
    }
    let lines: Vec<String> = context.read(|reader| {
        let line = |((agent, id), files): (&(&str, &str), &u64)| {
            let session =
                reader.query.session(&format!("{agent}:{id}")).ok().filter(|session| session.id == *id);
            format!(
                "  {}  {agent}  {}  {}",
                text::line(id),
                count(*files, "file"),
                session.as_ref().map(title).unwrap_or_default()
            )
        };
        Ok(owners.iter().map(line).collect())
    })?;
    Ok(say!("\n{heading}\n{}", lines.join("\n"))?)
}
