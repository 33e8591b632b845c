//! `xscriptd export --to`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xscript_distill::overview::{self, ExportError};

use crate::Outcome;
use crate::context::Context;
use crate::filters::{Filters, checkout_here, real_folder};
use crate::output::progress::Progress;
use crate::output::say;
use crate::output::scrubbing::Scrubbing;
use crate::output::units::{count, number};

fn list(context: &Context, heading: &str, pages: &[PathBuf]) -> Result<()> {
    if !pages.is_empty() {
        say!("{heading}")?;
    }
    Ok(pages.iter().try_for_each(|page| say!("  {}", context.show(page)))?)
}

fn unscrubbed(scrubbing: &Scrubbing, folder: &Path) -> Vec<PathBuf> {
    let folders = ["projects", "sessions"].map(|name| fs::read_dir(folder.join(name)));
    let pages = folders.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
    let mut pages: Vec<PathBuf> = pages.chain([folder.join("index.md")]).collect();
    pages.retain(|page| fs::read_to_string(page).is_ok_and(|text| scrubbing.text(&text) != text));
    pages.sort();
    pages
}

pub fn export(context: &Context, filters: &Filters, scrubbing: Scrubbing, folder: &Path) -> Result<Outcome> {
    let folder = real_folder(folder)?;
    ensure!(
        context.settings.roots_of(&folder).next().is_none(),
        "cannot export to {}: it lies in an agent's own folder; choose another place",
        folder.display()
    );
    let exported = context.read(|reader| {
        let _spinner = Progress::spinner("Exporting");
        let filter = filters.current(context, reader)?;
        scrubbing.learn_from(&reader.query, &reader.query.sessions(&filter)?)?;
        let forgotten = reader.query.index().forgotten_sessions()?;
        let forgotten: Vec<_> = forgotten.into_iter().map(|key| (key.agent, key.id)).collect();
        match overview::export(
            &reader.query,
            &filter,
            checkout_here().as_ref(),
            &forgotten,
            &|text| scrubbing.text(text),
            &folder,
        ) {
            // As itself, it can lead to a rebuild.
            Err(ExportError::Archive(error)) => Err(error.into()),
            exported => Ok(exported?),
        }
    })?;
    let unscrubbed = if scrubbing.is_on() { unscrubbed(&scrubbing, &folder) } else { Vec::new() };
    scrubbing.finish();
    let (pages, written) = (count(exported.pages, "page"), number(exported.written));
    say!("{pages}, {written} new or changed. Start at {}.", context.show(&folder.join("index.md")))?;
    if exported.removed > 0 {
        say!("Removed {} about forgotten sessions.", count(exported.removed, "page"))?;
    }
    let edited =
        "Not brought up to date, because you may have edited them. Move one away to have it written again:";
    list(context, edited, &exported.edited)?;
    let of_forgotten =
        "These tell of a forgotten session, and you may have edited them. Delete them yourself:";
    list(context, of_forgotten, &exported.edited_of_forgotten)?;
    list(
        context,
        "These were there before, and are not scrubbed. Delete them before you share the folder:",
        &unscrubbed,
    )?;
    Ok(Outcome::attention_if(!exported.edited_of_forgotten.is_empty() || !unscrubbed.is_empty()))
}
