//! The scratch home, and running commands in it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, SystemTime};

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

pub struct Home {
    _folder: TempDir,
    pub path: PathBuf,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Ran {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl Home {
    pub fn new() -> Home {
        let folder = TempDir::with_prefix("xscriptd-test-").unwrap();
        Home { path: folder.path().canonicalize().unwrap(), _folder: folder }
    }

    fn own_folder(&self, on_linux: &str) -> PathBuf {
        self.path
            .join(if cfg!(target_os = "macos") { "Library/Application Support" } else { on_linux })
            .join("xscriptd")
    }

    pub fn archive(&self) -> PathBuf {
        self.own_folder(".local/share")
    }

    pub fn state(&self) -> PathBuf {
        self.path.join(".local/state/xscriptd")
    }

    pub fn configure(&self, toml: &str) {
        self.write(self.own_folder(".config").join("config.toml"), toml);
    }

    /// Sets `exclude`, and keeps the other settings.
    pub fn exclude(&self, projects: &[&Path]) {
        let toml = fs::read_to_string(self.own_folder(".config").join("config.toml")).unwrap_or_default();
        let others: Vec<&str> = toml.lines().filter(|line| !line.starts_with("exclude")).collect();
        self.configure(&format!("exclude = {projects:?}\n{}", others.join("\n")));
    }

    /// Writes a file, given relative to the home, and returns its whole path.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// The binary, with nothing on `PATH`, so that it can reach no real client or service manager.
    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let program = std::env::var_os("XSCRIPTD_TEST_BINARY");
        let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_xscriptd").into()));
        command.args(arguments).env_clear().current_dir(&self.path).stdin(Stdio::null());
        command.env("HOME", &self.path).env("PATH", self.path.join("bin")).env("TZ", "UTC");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Ran {
        self.run(arguments).expect(0)
    }

    /// What a command prints with `--json`, whatever its exit status.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat()).json()
    }

    /// What `cat` gives; `None` if it fails.
    pub fn cat(&self, session: &str, version: Option<usize>) -> Option<Vec<u8>> {
        let mut command = self.command(&["cat", session]);
        command.args(version.iter().flat_map(|version| ["--version".to_owned(), version.to_string()]));
        Some(command.output().unwrap()).filter(|output| output.status.success()).map(|output| output.stdout)
    }

    /// The bytes of every version of a session's transcript, oldest first.
    #[track_caller]
    pub fn versions(&self, session: &str) -> Vec<Vec<u8>> {
        let count = self.json(&["versions", session]).as_array().unwrap().len();
        (1..=count).map(|number| self.cat(session, Some(number)).unwrap()).collect()
    }

    /// A session's row in `list --json`; null if it has none.
    #[track_caller]
    pub fn listed(&self, session: &str) -> Value {
        self.json(&["list"])
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["id"] == session)
            .cloned()
            .unwrap_or_default()
    }

    /// A line for each event of these roles in `show`: its text or else its outcome, and whether it is abandoned.
    #[track_caller]
    pub fn said(&self, session: &str, roles: &[&str]) -> Vec<String> {
        let events = self.json(&["show", session]);
        let wanted =
            events.as_array().unwrap().iter().filter(|it| roles.iter().any(|role| it["role"] == *role));
        let line = |it: &Value| {
            let mark = if it["abandoned"] == true { " (abandoned)" } else { "" };
            format!("{}{mark}", it["outcome"].as_str().or(it["text"].as_str()).unwrap())
        };
        wanted.map(line).collect()
    }

    /// The problem of this kind in `status`; null if there is none.
    #[track_caller]
    pub fn problem(&self, kind: &str) -> Value {
        let status = self.json(&["status"]);
        status["problems"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["kind"] == kind)
            .cloned()
            .unwrap_or_default()
    }

    /// The archive's files, as they are and decoded.
    fn archive_texts(&self) -> Vec<String> {
        let both = |stored: Vec<u8>| {
            let mut decoded = Vec::new();
            _ = zstd::stream::copy_decode(&stored[..], &mut decoded);
            [stored, decoded].map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        tree(&self.archive()).into_values().flat_map(both).collect()
    }

    /// Whether `text` is anywhere in the archive.
    pub fn archive_holds(&self, text: &str) -> bool {
        self.archive_texts().iter().any(|it| it.contains(text))
    }

    /// The words anywhere in the archive that begin with `start`, in order and each once.
    pub fn archive_words(&self, start: &str) -> Vec<String> {
        let pattern = Regex::new(&format!("{start}[a-z0-9]*")).unwrap();
        let texts = self.archive_texts();
        let found = texts.iter().flat_map(|text| pattern.find_iter(text));
        let words: BTreeSet<&str> = found.map(|word| word.as_str()).collect();
        words.into_iter().map(str::to_owned).collect()
    }

    /// The endings with which `start` makes no word that is in the archive.
    pub fn archive_lacks<'a>(&self, start: &str, endings: &[&'a str]) -> Vec<&'a str> {
        let words = self.archive_words(start);
        endings.iter().copied().filter(|ending| !words.contains(&format!("{start}{ending}"))).collect()
    }
}

pub fn contains(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}

pub fn append(path: &Path, content: impl AsRef<[u8]>) {
    fs::File::options().append(true).open(path).unwrap().write_all(content.as_ref()).unwrap();
}

/// Sets a file's mtime to so many days ago.
pub fn set_age(path: &Path, days: u64) {
    fs::File::open(path)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60))
        .unwrap();
}

/// The regular files below a folder, by their path within it.
pub fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (name, kind) = (PathBuf::from(entry.file_name()), entry.file_type().unwrap());
        if kind.is_dir() {
            files.extend(tree(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else if let Some(Ok(bytes)) = kind.is_file().then(|| fs::read(entry.path())) {
            files.insert(name, bytes);
        }
    }
    files
}
