//! One home, beside restic, tar and ripgrep.

use std::time::SystemTime;

use anyhow::{Context, Result};
use xscript_query::{Archive, Filter};

use super::lab::{Lab, bytes_on_disk};
use super::live::resident_bytes;
use super::report::{MOST_IDLE_MEMORY, MOST_MEMORY, Report, megabytes, seconds};

const SYNC: [&str; 2] = ["xscriptd", "sync"];
const BACKUP: [&str; 4] = ["restic", "backup", "--quiet", "home"];
const COMMON_WORD: &str = "error";
/// With a word that has no hit, and a question. ripgrep is given the same words, any of which may match.
const QUERIES: [&str; 3] = [COMMON_WORD, "redis", "where did I reject the cache"];

/// The seconds until the journal's last line was written. Only the sync of that line comes later.
fn until_durable(lab: &Lab, started: SystemTime) -> Result<f64> {
    let mut last = started;
    for segment in lab.path("archive/store/journal").read_dir()? {
        last = last.max(segment?.metadata()?.modified()?);
    }
    Ok(last.duration_since(started)?.as_secs_f64())
}

fn archiving(lab: &Lab, report: &mut Report) -> Result<()> {
    let [ours, durable, restic, tar] = lab.rounds(|| {
        ["archive", "restic", "cache"].iter().try_for_each(|name| lab.remove(name))?;
        lab.time(&["restic", "init", "--quiet"])?;
        lab.flush()?;
        let started = SystemTime::now();
        Ok([
            lab.time(&SYNC)? + lab.time(&["xscriptd", "search", COMMON_WORD])?,
            until_durable(lab, started)?,
            lab.time(&BACKUP)?,
            lab.time(&["bash", "-o", "pipefail", "-c", "tar -c home | zstd -3 -T0 > home.tar.zst"])?,
        ])
    })?;
    report.ratio("First sync and a first search", seconds, &ours, ("restic backup", &restic), Some(1.0));
    report.ratio("", seconds, &ours, ("tar | zstd -3 -T0", &tar), None);
    report.ratio("Until every byte is durable", seconds, &durable, ("restic backup", &restic), Some(0.6));

    let size = |name| bytes_on_disk(&lab.path(name)).map(|bytes| [bytes as f64]);
    let restic = ("restic", &size("restic")?[..]);
    report.ratio("store/ on disk", megabytes, &size("archive/store")?, restic, None);
    report.ratio("compact", seconds, &[lab.time(&["xscriptd", "compact"])?], ("the first sync", &ours), None);
    report.ratio("store/ after compact", megabytes, &size("archive/store")?, restic, Some(0.75));
    report.ratio("The whole archive", megabytes, &size("archive")?, restic, Some(1.04));

    lab.flush()?;
    let [ours, restic] = lab.rounds(|| Ok([lab.time(&SYNC)?, lab.time(&BACKUP)?]))?;
    report.ratio("Sync with nothing new", seconds, &ours, ("restic backup", &restic), Some(0.05));
    Ok(())
}

fn reading(lab: &Lab, report: &mut Report) -> Result<()> {
    for query in QUERIES {
        let pattern = query.split(' ').filter(|word| word.len() > 4).collect::<Vec<_>>().join("|");
        let [ours, ripgrep] = lab.rounds(|| {
            Ok([
                lab.time(&["xscriptd", "search", query])?,
                lab.time(&["rg", "-uu", "-ic", &pattern, "home"])?,
            ])
        })?;
        let target = (query == COMMON_WORD).then_some(0.15);
        report.ratio(&format!("search {query:.26}"), seconds, &ours, ("rg -ic", &ripgrep), target);
    }
    let afresh = |words: &[&str]| {
        lab.remove("out")?;
        lab.flush()?;
        lab.time(words)
    };
    let [ours, restic] = lab.rounds(|| {
        Ok([
            afresh(&["xscriptd", "restore", "--all", "--to", "out"])?,
            afresh(&["restic", "restore", "--quiet", "latest", "--target", "out"])?,
        ])
    })?;
    report.ratio("Restore everything", seconds, &ours, ("restic restore", &restic), Some(0.8));
    lab.remove("out")
}

fn memory(lab: &Lab, report: &mut Report) -> Result<()> {
    let sessions = Archive::open(lab.path("archive"))?.sessions(&Filter::default())?;
    let largest =
        sessions.into_iter().max_by_key(|session| session.bytes).context("the home has no session")?.id;
    let commands = "status, list --json, stats, search --raw redis, verify, compact, reindex, remote add disk remote, push, \
                    pull --archive other, import home --archive imported, cat ID, show ID, export ID --format html, \
                    distill ID, brief ID, trace ID";
    for command in commands.replace("ID", &largest).split(", ") {
        lab.time(&["xscriptd"].into_iter().chain(command.split_whitespace()).collect::<Vec<_>>())?;
    }
    let (bytes, command) = lab.peak.take();
    report.limit(&format!("Peak memory, in `{command}`"), megabytes, bytes as f64, MOST_MEMORY);

    lab.time(&["xscriptd", "remote", "remove", "disk"])?;
    lab.remove("archive")?;
    report.limit(
        "Idle daemon after importing it",
        megabytes,
        resident_bytes(&lab.daemon()?)?,
        MOST_IDLE_MEMORY,
    );
    Ok(())
}

pub fn compare(lab: &Lab, report: &mut Report) -> Result<()> {
    archiving(lab, report)?;
    reading(lab, report)?;
    memory(lab, report)
}
