//! Reads `--map`, and proposes it for projects that are not where their sessions were written.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use xscript_query::Move;

use crate::context::Context;
use crate::filters::real_folder;
use crate::output::units::count;
use crate::output::{note, text};

const MOST_NAMED: usize = 8;

/// Reads `OLD=NEW`. The shell leaves a `~` after the `=` alone.
pub fn parse(text: &str) -> Result<Move, String> {
    let expanded = |path: &str| match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    };
    let (old, new) = text.rsplit_once('=').filter(|(_, new)| !new.is_empty()).ok_or("write it as OLD=NEW")?;
    let old = expanded(old).to_string_lossy().into_owned();
    if !(old.starts_with(['/', '\\']) || old.get(1..2) == Some(":")) {
        return Err("give OLD as a whole path, as `xscriptd stats --by project --json` shows it".into());
    }
    let new = real_folder(&expanded(new)).map_err(|error| error.to_string())?;
    Ok(Move { old, new: new.to_string_lossy().into_owned(), ..Move::default() })
}

/// The flag that takes a folder of another home to the same place in this one, if that exists.
fn proposal(context: &Context, folder: &str) -> Option<String> {
    let starts = folder.match_indices(['/', '\\']).map(|(slash, _)| slash).filter(|&slash| slash > 0);
    let is_here = |&slash: &usize| context.home.join(folder[slash + 1..].replace('\\', "/")).is_dir();
    let old = &folder[..starts.into_iter().find(is_here)?];
    text::shell_word(&format!("{old}={}", context.home.to_str()?))
}

/// `needed` has a folder for each restored session.
pub fn note_missing<'a>(context: &Context, needed: impl Iterator<Item = &'a str>) {
    let mut missing: BTreeMap<&str, usize> = BTreeMap::new();
    needed.for_each(|folder| *missing.entry(folder).or_default() += 1);
    missing.retain(|folder, _| !Path::new(folder).is_dir());
    let Some(first) = missing.keys().next() else { return };
    note!("\nThese project folders are not on this machine, so no client will list their sessions:");
    for (folder, sessions) in missing.iter().take(MOST_NAMED) {
        note!("  {}  ({})", text::line(folder), count(*sessions, "session"));
    }
    if missing.len() > MOST_NAMED {
        note!("  and {} more", missing.len() - MOST_NAMED);
    }
    let mut flags: Vec<String> = missing.keys().filter_map(|folder| proposal(context, folder)).collect();
    flags.sort();
    flags.dedup();
    if flags.is_empty() {
        flags.push(format!("{}=NEW_FOLDER", text::shell_word(first).unwrap_or("OLD_FOLDER".into())));
    }
    note!("Say where they are now:  {} restore --map {}", context.program(), flags.join(" --map "));
    if missing.values().sum::<usize>() == 1 {
        note!("Or move this session alone: restore it again with --cwd DIR.");
    }
}
