//! Runs xscriptd and its peers in turn on the same scratch home, prints medians and ratios, and fails if a target is missed.

mod copies;
mod generate;
mod growth;
mod lab;
mod live;
mod peers;
mod report;

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use self::lab::Lab;
use self::report::Report;

const GENERATED_SESSIONS: usize = 60;
const GENERATED_SESSION_BYTES: u64 = 1_200_000;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// The home, at each size, beside the peers
    Peers,
    /// One turn appended to 1 MB and to 1 GB
    Append,
    /// Twenty sessions writing at once
    Latency,
    /// A project of 1,000 sessions: its page, beside list
    Page,
    /// 10,000 sessions: status, list and the idle daemon
    Many,
    /// Every command on an archive that grew in many syncs, beside one made at once
    Grown,
    /// Every command on some sessions, and on ten times as many
    Tenfold,
}

#[derive(clap::Args)]
pub struct Speed {
    /// A home folder, whose transcripts are copied and otherwise left alone [default: a generated one]
    home: Option<PathBuf>,
    /// The sizes, as multiples of the home
    #[arg(long, value_delimiter = ',', default_value = "10")]
    times: Vec<NonZero<u8>>,
    /// How often to repeat each timing
    #[arg(long, default_value = "5")]
    runs: NonZero<usize>,
    /// How long to watch the idle daemon. Its scans and its upkeep come every five minutes
    #[arg(long, default_value_t = 300)]
    idle_seconds: u64,
    /// How many syncs the grown archive takes. Each adds about 5 MB
    #[arg(long, default_value = "100")]
    rounds: NonZero<usize>,
    /// The smaller number of sessions for `tenfold`
    #[arg(long, default_value = "5000")]
    sessions: NonZero<usize>,
    /// What to measure
    #[arg(long, value_delimiter = ',', default_value = "peers,append,latency,page,many,grown,tenfold")]
    only: Vec<Part>,
    /// The binary [default: the one beside this program]
    #[arg(long)]
    xscriptd: Option<PathBuf>,
}

impl Speed {
    pub fn run(self) -> Result<()> {
        let program = self.xscriptd.clone().unwrap_or(std::env::current_exe()?.with_file_name("xscriptd"));
        let missing =
            || format!("cannot find {}; run `cargo build --release --workspace`", program.display());
        let program = program.canonicalize().with_context(missing)?;
        let lab = || Lab::new(&program, self.runs.get());
        let mut report = Report::default();
        for part in &self.only {
            let report = &mut report;
            match part {
                Part::Peers => self.beside_peers(&lab, report)?,
                Part::Append => live::append(&lab()?, &lab()?, report)?,
                Part::Latency => live::latency(&lab()?, report)?,
                Part::Page => live::page(&lab()?, report)?,
                Part::Many => live::many(&lab()?, Duration::from_secs(self.idle_seconds), report)?,
                Part::Grown => growth::grown(&lab()?, &lab()?, self.rounds.get(), report)?,
                Part::Tenfold => growth::tenfold(&lab()?, &lab()?, self.sessions.get(), report)?,
            }
        }
        report.verdict()
    }

    fn beside_peers(&self, new_lab: &dyn Fn() -> Result<Lab>, report: &mut Report) -> Result<()> {
        let generated = tempfile::tempdir()?;
        if self.home.is_none() {
            generate::sessions(generated.path(), GENERATED_SESSIONS, GENERATED_SESSION_BYTES)?;
        }
        for times in &self.times {
            let lab = new_lab()?;
            let bytes =
                copies::make(self.home.as_deref().unwrap_or(generated.path()), &lab.home(), times.get())?;
            report.heading(format!("{times} x the home: {}", report::megabytes(bytes as f64)));
            peers::compare(&lab, report)?;
        }
        Ok(())
    }
}
