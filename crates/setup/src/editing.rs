//! The one change that a command makes to `config.toml`. The rest of the file stays as the person wrote it.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, table, value};
use xscript_store::durable;

use crate::config::{self, Briefs, Config};

fn edited(text: &str, model: Option<&str>) -> Result<String> {
    let mut document: DocumentMut = text.trim_start_matches('\u{feff}').parse()?;
    // A new table would go above the comments that end the file, and take in any setting that is uncommented there.
    if let (Some(model), None) = (model, document.get("briefs")) {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
        return Ok(
            text.to_owned() + &format!("{gap}\n[briefs]\nmodel = {}\n", value(model)).replace('\n', ending)
        );
    }
    let briefs =
        document.entry("briefs").or_insert_with(table).as_table_like_mut().context("`briefs` is no table")?;
    // The other settings stay when it is turned off, so that it is never turned on again for more projects.
    match model {
        Some(model) => briefs.insert("model", value(model)),
        None => briefs.remove("model"),
    };
    let edited = document.to_string().replace("\r\n", "\n");
    Ok(if text.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited })
}

/// Through a link, as into a repository of dotfiles, and with the permissions that it had.
fn replace(path: &Path, text: &str) -> Result<()> {
    let path = path.canonicalize().unwrap_or(path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("/"));
    durable::create_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(metadata) = fs::metadata(&path) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.as_file().sync_all()?;
    Ok(file.persist(&path).map(drop)?)
}

/// Sets or removes the model under `[briefs]`, and returns the settings that then hold.
pub(crate) fn set_briefs_model(path: &Path, model: Option<&str>) -> Result<Option<Briefs>> {
    let text = config::read_text(path)?.unwrap_or_default();
    let wishes = |text: &str| {
        Ok::<_, anyhow::Error>(config::parse::<Config>(path, text)?.briefs.and_then(Briefs::if_on))
    };
    if wishes(&text)?.map(|wishes| wishes.model).as_deref() == model {
        return wishes(&text);
    }
    let failed = || format!("cannot change {}; set `model` under [briefs] there yourself", path.display());
    let text = edited(&text, model).with_context(failed)?;
    let wishes = wishes(&text)?;
    replace(path, &text).with_context(failed)?;
    Ok(wishes)
}
