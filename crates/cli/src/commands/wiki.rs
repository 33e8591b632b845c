//! `xscriptd export --to`

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use xscript_distill::overview::{WIKI_MARK, wiki};

use crate::Outcome;
use crate::context::Context;
use crate::filters::{Filters, checkout_here, real_folder};
use crate::output::progress::Progress;
use crate::output::say;
use crate::output::units::{count, number};

/// Returns whether that changed anything. A page that is the same keeps its time, so that no sync service stirs.
fn put(path: &Path, text: &str) -> Result<bool> {
    match fs::read_to_string(path) {
        Ok(old) if old == text => return Ok(false),
        Ok(old) => {
            let is_ours = old.trim_start_matches('\u{feff}').lines().take(2).eq(WIKI_MARK.lines().take(2));
            ensure!(
                is_ours,
                "xscriptd did not write the file that is there; move it, or choose another folder"
            );
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
        Err(cause) => return Err(cause.into()),
    }
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    fs::File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)?
        .write_all(text.as_bytes())?;
    Ok(true)
}

pub fn export(context: &Context, filters: &Filters, folder: &Path) -> Result<Outcome> {
    let folder = real_folder(folder)?;
    ensure!(
        context.settings.roots_of(&folder).next().is_none(),
        "cannot export to {}: it lies in an agent's own folder; choose another place",
        folder.display()
    );
    let changes = context.read(|reader| {
        let _spinner = Progress::spinner("Exporting");
        let mut changes = Vec::new();
        wiki(&reader.query, &filters.current(context, reader)?, checkout_here().as_ref(), &mut |page| {
            let path = folder.join(&page.path);
            changes.push(put(&path, &page.text).with_context(|| format!("cannot write {}", path.display()))?);
            anyhow::Ok(())
        })?;
        Ok(changes)
    })?;
    let changed = number(changes.iter().filter(|&&has_changed| has_changed).count());
    say!(
        "{}, {changed} new or changed. Start at {}.",
        count(changes.len(), "page"),
        context.show(&folder.join("index.md"))
    )?;
    Ok(Outcome::Done)
}
