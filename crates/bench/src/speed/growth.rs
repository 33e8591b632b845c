//! Every command on two archives that differ in one way: in how they came about, or in how many sessions they have.

use anyhow::Result;

use self::Timing::{AfterTurn, Once, Rounds};
use super::generate::{self, Transcript};
use super::lab::{Cost, Lab, bytes_on_disk};
use super::report::{MOST_MEMORY, Report, megabytes, seconds};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Timing {
    /// Once, since a second run would find its work done, or takes too long.
    Once,
    /// In several rounds, each with another session.
    Rounds,
    /// The same, each after a turn has been appended and synced.
    AfterTurn,
}

/// In an order in which each can run. `ID` is a session.
const COMMANDS: [(&str, Timing); 24] = [
    ("sync", Once),
    ("status", Rounds),
    ("list --json", Rounds),
    ("stats", Rounds),
    ("search error", Rounds),
    ("search --raw redis", Rounds),
    ("cat ID", Rounds),
    ("show ID", Rounds),
    ("versions ID", Rounds),
    ("export ID --format html", Rounds),
    ("distill ID", Rounds),
    ("brief ID", Rounds),
    ("trace ID", Rounds),
    ("restore ID --to one", Rounds),
    ("restore --all --to all", Once),
    ("verify", Once),
    ("reindex", Once),
    ("remote add disk remote", Once),
    ("push", Once),
    ("push", AfterTurn),
    ("pull --archive pulled", Once),
    ("import home --archive imported", Once),
    ("compact", Once),
    ("forget --yes ID", Rounds),
];
const SESSION_BYTES: u64 = 10_000;
/// In each round this many sessions begin, and they and those of the rounds just before get some turns.
const NEW_EACH_ROUND: usize = 10;
const ACTIVE: usize = 5 * NEW_EACH_ROUND;
const TURNS_EACH_ROUND: usize = 10;
const ROUNDS_PER_COMPACTION: usize = 5;

struct Side<'a> {
    lab: &'a Lab,
    first: Transcript,
}

impl Side<'_> {
    fn cost(&mut self, command: &str, timing: Timing, round: usize) -> Result<Cost> {
        if timing == AfterTurn {
            self.first.add_turn()?;
            self.lab.time(&["xscriptd", "sync"])?;
        }
        let line = format!("xscriptd {}", command.replace("ID", &generate::id(round)));
        self.lab.flush()?;
        self.lab.cost(&line.split(' ').collect::<Vec<_>>())
    }
}

fn compare(
    report: &mut Report,
    mut ours: Side<'_>,
    name: &str,
    mut other: Side<'_>,
    most_times: f64,
) -> Result<()> {
    for (command, timing) in COMMANDS {
        let (mut times, mut other_times) = (Vec::new(), Vec::new());
        let (mut peak, mut other_peak) = (0.0_f64, 0.0_f64);
        for round in 0..if timing == Once { 1 } else { ours.lab.runs } {
            let (cost, other_cost) =
                (ours.cost(command, timing, round)?, other.cost(command, timing, round)?);
            times.push(cost.seconds);
            other_times.push(other_cost.seconds);
            peak = peak.max(cost.peak_bytes);
            other_peak = other_peak.max(other_cost.peak_bytes);
        }
        let (what, target) = match timing {
            AfterTurn => (format!("{command} of one turn"), 2.0),
            Once | Rounds => (command.to_owned(), most_times),
        };
        report.ratio(&what, seconds, &times, (name, &other_times), Some(target));
        report.limit(&format!("  memory, beside {}", megabytes(other_peak)), megabytes, peak, MOST_MEMORY);
    }
    Ok(())
}

/// Ten times as many sessions may take a little more than ten times as long.
pub fn tenfold(small: &Lab, large: &Lab, sessions: usize, report: &mut Report) -> Result<()> {
    report.heading(format!("{} sessions", 10 * sessions));
    let large = Side { lab: large, first: generate::sessions(&large.home(), 10 * sessions, SESSION_BYTES)? };
    let small = Side { lab: small, first: generate::sessions(&small.home(), sessions, SESSION_BYTES)? };
    compare(report, large, &format!("with {sessions}"), small, 15.0)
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
    report.heading(format!("An archive that grew in {rounds} syncs"));
    let grown = Side { lab: by_rounds, first: live_through(by_rounds, rounds, true)? };
    let other = Side { lab: at_once, first: live_through(at_once, rounds, false)? };
    let size = |lab: &Lab| bytes_on_disk(&lab.path("archive")).map(|bytes| [bytes as f64]);
    report.ratio("The whole archive", megabytes, &size(by_rounds)?, ("in one sync", &size(at_once)?), None);
    compare(report, grown, "in one sync", other, 2.0)
}
