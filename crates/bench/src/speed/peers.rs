//! One home, beside restic, tar and ripgrep.

use anyhow::{Context, Result};
use xscript_query::{Archive, Filter};

use super::lab::{Lab, bytes_on_disk};
use super::live::resident_bytes;
use super::report::{limit, megabytes, ratio, seconds};

const SYNC: [&str; 2] = ["xscriptd", "sync"];
const BACKUP: [&str; 4] = ["restic", "backup", "--quiet", "home"];
/// A rare word, a common one, and a question. ripgrep is given the same words, any of which may match.
const QUERIES: [&str; 3] = ["redis", "error", "where did I reject the cache"];

fn archiving(lab: &Lab) -> Result<()> {
    let [ours, restic, tar] = lab.medians(|| {
        ["archive", "restic", "cache"].iter().try_for_each(|name| lab.remove(name))?;
        lab.time(&["restic", "init", "--quiet"])?;
        lab.flush()?;
        Ok([
            lab.time(&SYNC)?,
            lab.time(&BACKUP)?,
            lab.time(&["bash", "-o", "pipefail", "-c", "tar -c home | zstd -3 -T0 > home.tar.zst"])?,
        ])
    })?;
    ratio("First sync", seconds, ours, ("restic backup", restic), Some(1.1));
    ratio("", seconds, ours, ("tar | zstd -3 -T0", tar), None);

    let size = |name| bytes_on_disk(&lab.path(name)).map(|bytes| bytes as f64);
    let restic = size("restic")?;
    ratio("store/ on disk", megabytes, size("archive/store")?, ("restic", restic), None);
    ratio("compact", seconds, lab.time(&["xscriptd", "compact"])?, ("the first sync", ours), None);
    ratio("store/ after compact", megabytes, size("archive/store")?, ("restic", restic), Some(0.78));
    ratio("The whole archive", megabytes, size("archive")?, ("restic", restic), Some(1.1));

    lab.flush()?;
    let [ours, restic] = lab.medians(|| Ok([lab.time(&SYNC)?, lab.time(&BACKUP)?]))?;
    ratio("Sync with nothing new", seconds, ours, ("restic backup", restic), Some(0.05));
    Ok(())
}

fn reading(lab: &Lab) -> Result<()> {
    for query in QUERIES {
        let pattern = query.split(' ').filter(|word| word.len() > 4).collect::<Vec<_>>().join("|");
        let [ours, ripgrep] = lab.medians(|| {
            Ok([lab.time(&["xscriptd", "search", query])?, lab.time(&["rg", "-uu", "-i", &pattern, "home"])?])
        })?;
        ratio(&format!("search {:.26}", query), seconds, ours, ("rg -i", ripgrep), Some(0.1));
    }
    let [ours, restic] = lab.medians(|| {
        lab.remove("out")?;
        lab.flush()?;
        let ours = lab.time(&["xscriptd", "restore", "--all", "--to", "out"])?;
        lab.remove("out")?;
        lab.flush()?;
        Ok([ours, lab.time(&["restic", "restore", "--quiet", "latest", "--target", "out"])?])
    })?;
    ratio("Restore everything", seconds, ours, ("restic restore", restic), Some(0.9));
    lab.remove("out")
}

fn memory(lab: &Lab) -> Result<()> {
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
    limit(&format!("Peak memory, in `{command}`"), megabytes, bytes as f64, 200e6);

    lab.time(&["xscriptd", "remote", "remove", "disk"])?;
    lab.remove("archive")?;
    limit("Idle daemon after importing it", megabytes, resident_bytes(&lab.daemon()?)?, 20e6);
    Ok(())
}

pub fn compare(lab: &Lab) -> Result<()> {
    archiving(lab)?;
    reading(lab)?;
    memory(lab)
}
