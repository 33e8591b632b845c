//! Appends, the delay until they are durable, and the daemon at rest.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anstream::println;
use anyhow::{Result, ensure};
use xscript_query::{Archive, Filter};

use super::generate::{self, Transcript};
use super::lab::{Daemon, Lab, median, process_figure};
use super::report::{MOST_IDLE_MEMORY, MOST_MEMORY, Report, megabytes, seconds};

const WRITERS: usize = 20;
const WRITING: Duration = Duration::from_secs(20);
const BETWEEN_TURNS: Duration = Duration::from_millis(10);
const MANY: usize = 10_000;
const IN_ONE_PROJECT: usize = 1000;
const TICKS_PER_SECOND: f64 = 100.0;

pub fn append(small: &Lab, large: &Lab, report: &mut Report) -> Result<()> {
    report.heading("One turn appended to 1 GB".into());
    let measure = |lab: &Lab, bytes| {
        let mut transcript = Transcript::create(&lab.home(), 0, bytes)?;
        lab.time(&["xscriptd", "sync"])?;
        lab.flush()?;
        lab.rounds(|| {
            transcript.add_turn()?;
            // What a child has read counts for its parent once it has ended.
            let before = process_figure("self", "io", "rchar:")?;
            Ok([lab.time(&["xscriptd", "sync"])?, (process_figure("self", "io", "rchar:")? - before) as f64])
        })
    };
    let (to_small, to_large) = (measure(small, 1_000_000)?, measure(large, 1_000_000_000)?);
    report.ratio("Time of sync", seconds, &to_large[0], ("appended to 1 MB", &to_small[0]), Some(2.0));
    report.ratio("Bytes read", megabytes, &to_large[1], ("appended to 1 MB", &to_small[1]), Some(2.0));
    report.limit("Peak memory, with the first sync", megabytes, large.peak.take().0 as f64, MOST_MEMORY);
    Ok(())
}

/// The catalog shows an append only after the store has synced it.
pub fn latency(lab: &Lab, report: &mut Report) -> Result<()> {
    report.heading(format!("{WRITERS} sessions writing at once"));
    let writer = |number| Ok((Transcript::create(&lab.home(), number, 100_000)?, VecDeque::new()));
    let mut writers: Vec<(Transcript, VecDeque<(u64, Instant)>)> =
        (0..WRITERS).map(writer).collect::<Result<_>>()?;
    let _daemon = lab.daemon()?;
    let (archive, started, mut delays) = (Archive::open(lab.path("archive"))?, Instant::now(), Vec::new());
    for turn in 0.. {
        if started.elapsed() < WRITING {
            let (transcript, waiting) = &mut writers[turn % WRITERS];
            waiting.push_back((transcript.add_turn()?, Instant::now()));
        } else if writers.iter().all(|(_, waiting)| waiting.is_empty()) {
            break;
        }
        ensure!(started.elapsed() < 4 * WRITING, "some appends were never archived");
        std::thread::sleep(BETWEEN_TURNS);
        for session in archive.sessions(&Filter::default())? {
            for (_, waiting) in writers.iter_mut().filter(|(transcript, _)| transcript.id == session.id) {
                while let Some((_, written)) = waiting.pop_front_if(|(length, _)| *length <= session.bytes) {
                    delays.push(written.elapsed().as_secs_f64());
                }
            }
        }
    }
    delays.sort_by(f64::total_cmp);
    report.limit("Append to durable, 99th percentile", seconds, delays[delays.len() * 99 / 100], 2.0);
    report.limit("Append to durable, median", seconds, median(&delays), 2.0);
    Ok(())
}

/// The project's folder does not exist, so git is not asked.
pub fn page(lab: &Lab, report: &mut Report) -> Result<()> {
    report.heading(format!("{IN_ONE_PROJECT} sessions in one project"));
    for number in 0..IN_ONE_PROJECT {
        Transcript::create(&lab.home(), number * generate::PROJECTS, 100_000)?;
    }
    lab.time(&["xscriptd", "sync"])?;
    let time = |command| lab.time(&["xscriptd", command, "--project", "/work/project0"]);
    let [page, list] = lab.rounds(|| Ok([time("brief")?, time("list")?]))?;
    report.ratio("The project's page", seconds, &page, ("list", &list), Some(1.0));
    Ok(())
}

pub fn resident_bytes(daemon: &Daemon) -> Result<f64> {
    Ok(process_figure(&daemon.0.id().to_string(), "status", "VmRSS:")? as f64 * 1024.0)
}

/// The seconds of CPU that it has used, and the bytes that it has written.
fn cost(daemon: &Daemon) -> Result<[f64; 2]> {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", daemon.0.id()))?;
    let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
    let ticks: f64 = times.map(str::parse::<f64>).sum::<Result<_, _>>()?;
    Ok([ticks / TICKS_PER_SECOND, process_figure(&daemon.0.id().to_string(), "io", "wchar:")? as f64])
}

pub fn many(lab: &Lab, idle: Duration, report: &mut Report) -> Result<()> {
    report.heading(format!("{MANY} sessions"));
    generate::sessions(&lab.home(), MANY, 10_000)?;
    let daemon = lab.daemon()?;
    let find = ["find", "home/.claude", "-printf", "%p %s %T@\\n"];
    let [status, list, find] = lab.rounds(|| {
        Ok([lab.time(&["xscriptd", "status"])?, lab.time(&["xscriptd", "list"])?, lab.time(&find)?])
    })?;
    report.ratio("status", seconds, &status, ("find with stat", &find), Some(2.0));
    report.ratio("list", seconds, &list, ("find with stat", &find), Some(2.0));

    report.limit("Idle daemon after importing them", megabytes, resident_bytes(&daemon)?, MOST_IDLE_MEMORY);
    // The first upkeep after an import reads the new packs back, which is not idling.
    std::thread::sleep(idle);
    let before = cost(&daemon)?;
    std::thread::sleep(idle);
    let after = cost(&daemon)?;
    report.limit("Idle daemon, later", megabytes, resident_bytes(&daemon)?, MOST_IDLE_MEMORY);
    report.limit(
        "Its share of a core",
        |share| format!("{share:.2}%"),
        100.0 * (after[0] - before[0]) / idle.as_secs_f64(),
        0.2,
    );
    println!("{:34}{:>9.0} B", "Its writes in a minute", 60.0 * (after[1] - before[1]) / idle.as_secs_f64());
    Ok(())
}
