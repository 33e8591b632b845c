//! Every command on two archives that differ in one way: in how they came about, or in how many sessions they have.

use anyhow::Result;

use super::generate::{self, Transcript};
use super::lab::{Cost, Lab, bytes_on_disk};
use super::report::{MOST_MEMORY, Report, megabytes, seconds};

/// In an order in which each can run. `ID` is a session, and a `+` first appends a turn to it and syncs.
const COMMANDS: [&str; 24] = [
    "sync",
    "status",
    "list --json",
    "stats",
    "search error",
    "search --raw redis",
    "cat ID",
    "show ID",
    "versions ID",
    "export ID --format html",
    "distill ID",
    "brief ID",
    "trace ID",
    "restore ID --to one",
    "restore --all --to all",
    "verify",
    "reindex",
    "remote add disk remote",
    "push",
    "+push",
    "pull --archive pulled",
    "import home --archive imported",
    "compact",
    "forget --yes ID",
];
const SESSION_BYTES: u64 = 10_000;
/// In each round this many sessions begin, and they and those of the rounds just before get some turns.
const NEW_EACH_ROUND: usize = 10;
const ACTIVE: usize = 5 * NEW_EACH_ROUND;
const TURNS_EACH_ROUND: usize = 10;
const ROUNDS_PER_COMPACTION: usize = 5;

fn run_all(lab: &Lab, session: &mut Transcript) -> Result<Vec<Cost>> {
    let mut costs = Vec::new();
    for command in COMMANDS {
        if command.starts_with('+') {
            session.add_turn()?;
            lab.time(&["xscriptd", "sync"])?;
        }
        let line = format!("xscriptd {}", command.trim_start_matches('+').replace("ID", &session.id));
        lab.flush()?;
        costs.push(lab.cost(&line.split(' ').collect::<Vec<_>>())?);
    }
    Ok(costs)
}

fn compare(report: &mut Report, costs: &[Cost], other_name: &str, others: &[Cost], most_times: f64) {
    for ((command, cost), other) in COMMANDS.iter().zip(costs).zip(others) {
        let (name, target) = match command.strip_prefix('+') {
            Some(command) => (format!("{command} of one turn"), 2.0),
            None => (command.to_string(), most_times),
        };
        report.ratio(&name, seconds, &[cost.seconds], (other_name, &[other.seconds]), Some(target));
        let what = format!("  memory, beside {}", megabytes(other.peak_bytes));
        report.limit(&what, megabytes, cost.peak_bytes, MOST_MEMORY);
    }
}

/// Ten times as many sessions may take a little more than ten times as long.
pub fn tenfold(small: &Lab, large: &Lab, sessions: usize, report: &mut Report) -> Result<()> {
    let measure =
        |lab: &Lab, count| run_all(lab, &mut generate::sessions(&lab.home(), count, SESSION_BYTES)?);
    report.heading(format!("{} sessions", 10 * sessions));
    compare(
        report,
        &measure(large, 10 * sessions)?,
        &format!("with {sessions}"),
        &measure(small, sessions)?,
        15.0,
    );
    Ok(())
}

/// Sessions grow side by side, and in each round an old one is resumed and one is rewritten. Returns the first.
fn live_through(lab: &Lab, rounds: usize, is_archived_meanwhile: bool) -> Result<Transcript> {
    let mut sessions = Vec::new();
    let mut random = fastrand::Rng::with_seed(0);
    for round in 1..=rounds {
        for _ in 0..NEW_EACH_ROUND {
            sessions.push(Transcript::create(&lab.home(), sessions.len(), SESSION_BYTES)?);
        }
        let count = sessions.len();
        for number in (count.saturating_sub(ACTIVE)..count).chain([random.usize(..count)]) {
            (0..TURNS_EACH_ROUND).try_for_each(|_| sessions[number].add_turn().map(drop))?;
        }
        sessions[random.usize(..count)].rewrite()?;
        if is_archived_meanwhile {
            lab.time(&["xscriptd", "sync"])?;
        }
        if is_archived_meanwhile && round % ROUNDS_PER_COMPACTION == 0 {
            lab.time(&["xscriptd", "compact"])?;
        }
    }
    lab.time(&["xscriptd", "sync"])?;
    lab.time(&["xscriptd", "compact"])?;
    Ok(sessions.swap_remove(0))
}

pub fn grown(by_rounds: &Lab, at_once: &Lab, rounds: usize, report: &mut Report) -> Result<()> {
    let measure = |lab: &Lab, is_archived_meanwhile| {
        let mut first = live_through(lab, rounds, is_archived_meanwhile)?;
        let bytes = bytes_on_disk(&lab.path("archive"))? as f64;
        anyhow::Ok((bytes, run_all(lab, &mut first)?))
    };
    report.heading(format!("An archive that grew in {rounds} syncs"));
    let (bytes, costs) = measure(by_rounds, true)?;
    let (bytes_at_once, costs_at_once) = measure(at_once, false)?;
    report.ratio("The whole archive", megabytes, &[bytes], ("in one sync", &[bytes_at_once]), None);
    compare(report, &costs, "in one sync", &costs_at_once, 2.0);
    Ok(())
}
