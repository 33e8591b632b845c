//! `config.toml`, which people write, and `service.toml`, in which `install` records what it resolved.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use directories::ProjectDirs;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xscript_agents::Agent;
use xscript_store::durable;

/// A path that means the same in any working folder: absolute, or starting with `~`. It may have `*` and `?`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct Pattern(pub(crate) PathBuf);

impl TryFrom<PathBuf> for Pattern {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Pattern, String> {
        if !path.is_absolute() && !path.starts_with("~") {
            return Err(format!("the path {path:?} must start with / or ~/"));
        }
        // The daemon looks again every few seconds, which must not mean walking a whole disk.
        if path.to_string_lossy().contains("**") {
            return Err(format!("the path {path:?} cannot have **; write one * for each level"));
        }
        Ok(Pattern(path))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct FixedPath(PathBuf);

impl TryFrom<PathBuf> for FixedPath {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<FixedPath, String> {
        // Taken literally it would match nothing, and a private project would be archived.
        if path.to_string_lossy().contains(['*', '?']) {
            return Err(format!(
                "the path {path:?} cannot have * or ?; name a folder, which covers all below it"
            ));
        }
        Ok(FixedPath(Pattern::try_from(path)?.0))
    }
}

impl FixedPath {
    pub fn resolve(&self, home: &Path) -> PathBuf {
        self.0.strip_prefix("~").map_or(self.0.clone(), |rest| home.join(rest)).components().collect()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub exclude: Vec<FixedPath>,
    pub reserve_mb: Option<u32>,
    pub machine: Option<String>,
    pub roots: BTreeMap<Agent, Vec<Pattern>>,
    pub models: BTreeMap<String, ModelCommand>,
    pub briefs: Option<Briefs>,
    pub alerts: Alerts,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelCommand {
    /// Takes a prompt on stdin and answers on stdout. Without it, the entry adds to a built-in model.
    pub command: Option<Vec<String>>,
    pub max_input_bytes: Option<usize>,
    /// Variables for it, which a service would not have.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Briefs {
    pub model: String,
    /// The most calls in any 24 hours.
    pub per_day: usize,
    pub tokens_per_day: u64,
    pub quiet_minutes: u32,
    /// All, if none is named.
    projects: Option<Vec<FixedPath>>,
}

impl Default for Briefs {
    fn default() -> Briefs {
        Briefs {
            model: String::new(),
            per_day: 10,
            tokens_per_day: 500_000,
            quiet_minutes: 60,
            projects: None,
        }
    }
}

impl Briefs {
    /// The other settings stay in the file while no model is named.
    pub(crate) fn if_on(self) -> Option<Briefs> {
        if self.model.is_empty() { None } else { Some(self) }
    }

    pub fn covers(&self, cwd: Option<&str>, home: &Path) -> bool {
        let holds =
            |project: &FixedPath| cwd.is_some_and(|cwd| Path::new(cwd).starts_with(project.resolve(home)));
        self.projects.as_ref().is_none_or(|projects| projects.iter().any(holds))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    pub enabled: Option<bool>,
    /// Run in place of the desktop notification.
    pub command: Option<Vec<String>>,
}

/// What the service was installed with, so that a shell without the same variables agrees with it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Installed {
    pub manager: String,
    pub archive: RecordedPath,
    pub config: RecordedPath,
    /// The shell's `PATH`, in which a model's command is looked for.
    pub path: Option<RecordedPath>,
    /// What the service starts. Release 0.1.0 did not record it.
    pub program: Option<RecordedPath>,
    pub roots: BTreeMap<Agent, Vec<RecordedPath>>,
    /// The shell's variables that tell a client where to send a prompt.
    #[serde(default)]
    pub variables: BTreeMap<String, RecordedPath>,
}

/// Any path, written with `%XX` for the bytes that TOML cannot hold.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(from = "String", into = "String")]
pub struct RecordedPath(pub PathBuf);

impl From<String> for RecordedPath {
    fn from(text: String) -> RecordedPath {
        RecordedPath(OsString::from_vec(percent_decode_str(&text).collect()).into())
    }
}

impl From<RecordedPath> for String {
    fn from(path: RecordedPath) -> String {
        const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
        percent_encode(path.0.as_os_str().as_bytes(), ESCAPED).to_string()
    }
}

/// The folder for the configuration. macOS has one folder for that and for data, where deleting or copying the archive
/// would take the remotes' key along. So that folder is used only if release 0.1.0 has put something there.
pub fn folder(project: &ProjectDirs, home: &Path) -> PathBuf {
    let usual = project.config_dir();
    let is_in_use =
        || ["config.toml", "remotes.toml", "service.toml"].iter().any(|name| usual.join(name).exists());
    if usual != project.data_dir() || is_in_use() { usual.to_owned() } else { home.join(".config/xscriptd") }
}

/// Where xscriptd keeps what must outlast the archive. No variable moves it, since a service sees none.
pub fn state_folder(home: &Path) -> PathBuf {
    home.join(".local/state/xscriptd")
}

pub(crate) fn read_text(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        text => text.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text)
        .map_err(|error| anyhow!("cannot use {}: {}", path.display(), error.to_string().trim_end()))
}

/// Reads a TOML file, which need not exist.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_text(path)?.map(|text| parse(path, &text)).transpose()
}

pub fn write(path: &Path, command: &str, value: &impl Serialize) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("/"));
    durable::create_folder(folder)?;
    let write = || -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        write!(
            file,
            "# Written by `xscriptd {command}`. Your own settings go in config.toml.\n{}",
            toml::to_string(value)?
        )?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

const EXAMPLE: &[u8] = include_bytes!("../../../docs/config.example.toml");

/// Whether a person has put anything there. The untouched example may be deleted at any time.
pub fn is_edited(path: &Path) -> bool {
    std::fs::read(path).is_ok_and(|bytes| bytes != EXAMPLE)
}

/// Puts the example, which changes no setting, where there is no configuration yet.
pub fn write_example(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        return Ok(());
    }
    durable::create_folder(path.parent().unwrap_or(Path::new("/")))?;
    let written = std::fs::File::create_new(path).and_then(|mut file| file.write_all(EXAMPLE));
    written.with_context(|| format!("cannot write {}", path.display()))
}
