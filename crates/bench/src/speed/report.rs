//! The lines of the result, and the verdict.

use std::time::Duration;

use anstream::println;
use anyhow::{Result, ensure};

use super::lab::median;

pub const MOST_MEMORY: f64 = 200e6;
pub const MOST_IDLE_MEMORY: f64 = 20e6;

type Unit = fn(f64) -> String;

pub fn megabytes(bytes: f64) -> String {
    if bytes < 1e6 { format!("{:.0} kB", bytes / 1e3) } else { format!("{:.1} MB", bytes / 1e6) }
}

pub fn seconds(seconds: f64) -> String {
    format!("{:.*?}", if (0.1..1.0).contains(&seconds) { 0 } else { 2 }, Duration::from_secs_f64(seconds))
}

#[derive(Default)]
pub struct Report {
    heading: String,
    missed: Vec<String>,
}

impl Report {
    pub fn heading(&mut self, title: String) {
        println!("\n{title}\n{:34}{:>11}  {:<28}{:>6}  target", "", "xscriptd", "beside", "ratio");
        self.heading = title;
    }

    fn mark(&mut self, what: &str, is_met: bool) -> &'static str {
        if is_met {
            return "";
        }
        self.missed.push(format!("{}: {what}", self.heading));
        "  MISSED"
    }

    /// Figures beside a peer's from the same rounds. `target` is the largest median of their ratios that will do.
    pub fn ratio(
        &mut self,
        what: &str,
        unit: Unit,
        ours: &[f64],
        (peer, theirs): (&str, &[f64]),
        target: Option<f64>,
    ) {
        let ratios: Vec<f64> = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs).collect();
        let ratio = median(&ratios);
        let beside = format!("{} {peer}", unit(median(theirs)));
        let target = target.map(|target| format!("{target}{}", self.mark(what, ratio <= target)));
        println!(
            "{what:34}{:>11}  {beside:<28}{ratio:>6.3}  {}",
            unit(median(ours)),
            target.unwrap_or_default()
        );
    }

    pub fn limit(&mut self, what: &str, unit: Unit, ours: f64, target: f64) {
        println!("{what:34}{:>11}  {:36}{}{}", unit(ours), "", unit(target), self.mark(what, ours <= target));
    }

    pub fn verdict(self) -> Result<()> {
        ensure!(self.missed.is_empty(), "these missed their targets:\n{}", self.missed.join("\n"));
        println!("\nEvery target was met.");
        Ok(())
    }
}
