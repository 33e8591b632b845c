//! A scratch home, and programs run and timed in it with an empty environment.

use std::cell::RefCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use wait4::Wait4;

const PATIENCE: Duration = Duration::from_secs(600);
/// At rest the daemon reads only its small settings files.
const QUIET_BYTES: u64 = 4096;

pub struct Lab {
    folder: TempDir,
    program: PathBuf,
    pub runs: usize,
    /// The most memory that a run of xscriptd has taken, and which command that was.
    pub peak: RefCell<(u64, String)>,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub peak_bytes: f64,
}

/// It is killed when dropped.
pub struct Daemon(pub Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn median(values: &[f64]) -> f64 {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

pub fn bytes_on_disk(path: &Path) -> Result<u64> {
    let metadata = path.symlink_metadata()?;
    let entries = metadata.is_dir().then(|| path.read_dir()).transpose()?.into_iter().flatten();
    entries.map(|entry| bytes_on_disk(&entry?.path())).chain([Ok(metadata.blocks() * 512)]).sum()
}

/// A number from a file of `/proc`, such as `VmRSS:` in `status`.
pub fn process_figure(process: &str, file: &str, name: &str) -> Result<u64> {
    let text = std::fs::read_to_string(format!("/proc/{process}/{file}"))?;
    let figure =
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    figure.with_context(|| format!("/proc/{process}/{file} has no {name}"))
}

impl Lab {
    pub fn new(program: &Path, runs: usize) -> Result<Lab> {
        let lab = Lab {
            folder: TempDir::with_prefix("xscript-bench-")?,
            program: program.to_owned(),
            runs,
            peak: RefCell::default(),
        };
        std::fs::create_dir(lab.home())?;
        Ok(lab)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    /// A place beside the home. Programs run in the folder of these.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        if self.path(name).exists() { Ok(std::fs::remove_dir_all(self.path(name))?) } else { Ok(()) }
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command =
            Command::new(if words[0] == "xscriptd" { &self.program } else { Path::new(words[0]) });
        command.args(&words[1..]).current_dir(self.folder.path()).stdin(Stdio::null()).stderr(Stdio::null());
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.home());
        command.env("XSCRIPTD_ARCHIVE", self.path("archive"));
        command
            .env("RESTIC_REPOSITORY", "restic")
            .env("RESTIC_CACHE_DIR", self.path("cache"))
            .env("RESTIC_PASSWORD", "benchmark");
        command
    }

    /// The seconds that a command takes. Its output is read, since some programs cut their work short otherwise.
    pub fn time(&self, words: &[&str]) -> Result<f64> {
        Ok(self.cost(words)?.seconds)
    }

    pub fn cost(&self, words: &[&str]) -> Result<Cost> {
        let (mut command, started) = (self.command(words), Instant::now());
        let mut child = command
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {}; is it on the PATH?", words[0]))?;
        child.stdout.take().map(|mut output| std::io::copy(&mut output, &mut std::io::sink())).transpose()?;
        let (ended, seconds) = (child.wait4()?, started.elapsed().as_secs_f64());
        // 1 from ripgrep means no match, and 3 from xscriptd that something needs attention.
        let is_done =
            matches!((words[0], ended.status.code()), (_, Some(0)) | ("rg", Some(1)) | ("xscriptd", Some(3)));
        ensure!(is_done, "`{}` ended with {}", words.join(" "), ended.status);
        if words[0] == "xscriptd" && ended.rusage.maxrss > self.peak.borrow().0 {
            self.peak.replace((ended.rusage.maxrss, words[1].to_owned()));
        }
        Ok(Cost { seconds, peak_bytes: ended.rusage.maxrss as f64 })
    }

    /// Each figure as every round gave it. Rivals take turns within a round, so that drift hits all alike.
    pub fn rounds<const N: usize>(
        &self,
        mut round: impl FnMut() -> Result<[f64; N]>,
    ) -> Result<[Vec<f64>; N]> {
        let rounds: Vec<[f64; N]> = (0..self.runs).map(|_| round()).collect::<Result<_>>()?;
        Ok(std::array::from_fn(|index| rounds.iter().map(|round| round[index]).collect()))
    }

    /// Keeps what was written before from being flushed during the next timing.
    pub fn flush(&self) -> Result<()> {
        self.time(&["sync", "--file-system", "."]).map(drop)
    }

    /// Starts the daemon, and waits until it has archived and indexed everything and has gone quiet.
    pub fn daemon(&self) -> Result<Daemon> {
        let (daemon, started) = (Daemon(self.command(&["xscriptd", "run"]).spawn()?), Instant::now());
        let mut before = None;
        loop {
            std::thread::sleep(Duration::from_secs(6));
            let read = process_figure(&daemon.0.id().to_string(), "io", "rchar:")?;
            if before.replace(read).is_some_and(|before| read - before < QUIET_BYTES) {
                let status: serde_json::Value = serde_json::from_slice(
                    &self.command(&["xscriptd", "status", "--json"]).output()?.stdout,
                )?;
                ensure!(status["pending_files"] == 0, "the daemon went quiet with files pending");
                return Ok(daemon);
            }
            ensure!(started.elapsed() < PATIENCE, "the daemon does not go quiet");
        }
    }
}
