//! A git repository in the scratch home.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::harness::records::time;
use crate::harness::{Home, Ran};

pub struct Repository<'a> {
    home: &'a Home,
    pub top: PathBuf,
}

impl Repository<'_> {
    /// This also puts `git` on the home's `PATH`.
    pub fn new<'a>(home: &'a Home, folder: &str) -> Repository<'a> {
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|folder| folder.join("git")).find(|git| git.is_file());
        std::fs::create_dir_all(home.path.join("bin")).unwrap();
        _ = std::os::unix::fs::symlink(git.ok_or("the tests need git").unwrap(), home.path.join("bin/git"));
        let repository = Repository { home, top: home.path.join(folder) };
        std::fs::create_dir_all(&repository.top).unwrap();
        repository.git(0, &["init", "--initial-branch=main"]);
        repository
    }

    /// Runs git at a minute of the tests' clock.
    pub fn git(&self, minute: u32, arguments: &[&str]) -> String {
        let mut git = Command::new(self.home.path.join("bin/git"));
        git.env_clear().env("HOME", &self.home.path).env("PATH", "/usr/bin:/bin").current_dir(&self.top);
        git.env("GIT_AUTHOR_DATE", time(minute)).env("GIT_COMMITTER_DATE", time(minute));
        git.args(["-c", "user.name=dev", "-c", "user.email=dev@example.com"]).args(arguments);
        Ran::from(git.output().unwrap()).expect(0).stdout.trim().to_owned()
    }

    /// Returns the hash.
    pub fn commit(&self, minute: u32, message: &str, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, text)| _ = self.home.write(self.top.join(path), text));
        self.git(minute, &["add", "--all"]);
        self.git(minute, &["commit", "--allow-empty", "--message", message]);
        self.git(minute, &["rev-parse", "HEAD"])
    }

    /// Puts a clone, made with this option, in its place.
    pub fn cloned(&self, option: &str) -> Repository<'_> {
        self.git(0, &["config", "uploadpack.allowFilter", "true"]);
        let origin = Repository { home: self.home, top: self.home.path.join("origin") };
        std::fs::rename(&self.top, &origin.top).unwrap();
        origin.git(
            0,
            &["clone", option, &format!("file://{}", origin.top.display()), self.top.to_str().unwrap()],
        );
        self.below("")
    }

    /// The one in a folder of this one.
    pub fn below(&self, folder: &str) -> Repository<'_> {
        Repository { home: self.home, top: self.top.join(folder).components().collect() }
    }

    /// The sessions that `why` names.
    #[track_caller]
    pub fn authors(&self, code: &str) -> Vec<String> {
        let rows = self.json(&["why", code]);
        rows.as_array().unwrap().iter().map(|row| row["session"].as_str().unwrap().to_owned()).collect()
    }

    /// Runs xscriptd in it.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.home.command(arguments).current_dir(&self.top).output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat()).expect(0).json()
    }
}

/// Six lines that no other name gives.
pub fn code(name: &str) -> String {
    (1..=6).map(|step| format!("let {name}_{step} = compute_{name}({step});\n")).collect()
}
