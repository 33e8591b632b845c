//! The lines of the result.

use std::time::Duration;

use anstream::println;

pub fn megabytes(bytes: f64) -> String {
    if bytes < 1e6 { format!("{:.0} kB", bytes / 1e3) } else { format!("{:.1} MB", bytes / 1e6) }
}

pub fn seconds(seconds: f64) -> String {
    format!("{:.*?}", if (0.1..1.0).contains(&seconds) { 0 } else { 2 }, Duration::from_secs_f64(seconds))
}

pub fn heading(title: &str) {
    println!("\n{title}\n{:34}{:>11}  {:<28}{:>6}  target", "", "xscriptd", "beside", "ratio");
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "" } else { "  MISSED" }
}

/// A figure beside a peer's. `target` is the largest ratio that will do.
pub fn ratio(
    what: &str,
    unit: fn(f64) -> String,
    ours: f64,
    (peer, theirs): (&str, f64),
    target: Option<f64>,
) {
    let (ratio, beside) = (ours / theirs, format!("{} {peer}", unit(theirs)));
    let target = target.map_or(String::new(), |target| format!("{target}{}", verdict(ratio <= target)));
    println!("{what:34}{:>11}  {beside:<28}{ratio:>6.3}  {target}", unit(ours));
}

pub fn limit(what: &str, unit: fn(f64) -> String, ours: f64, target: f64) {
    println!("{what:34}{:>11}  {:36}{}{}", unit(ours), "", unit(target), verdict(ours <= target));
}
