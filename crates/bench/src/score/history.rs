//! Scores `why` on commits whose sessions are known.

use std::path::Path;
use std::time::{Duration, Instant};

use anstream::println;
use anyhow::{Context, Result};
use xscript_distill::why::Why;
use xscript_query::authors::Asked;

pub fn run(home: &Path, repository: &Path, key: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let archive = super::archived(home, folder.path())?;
    let text = std::fs::read_to_string(key).with_context(|| format!("cannot read {}", key.display()))?;
    let commits: Vec<(&str, &str)> = text.lines().skip(1).filter_map(|line| line.split_once('\t')).collect();
    let mut first = 0;
    let mut named = 0;
    let mut slowest = Duration::ZERO;
    for (hash, sessions) in &commits {
        let started = Instant::now();
        let asked = Asked::parse(hash, &repository.canonicalize()?)?;
        let reasons = Why::of(&archive, &asked, usize::MAX)?.reasons;
        slowest = slowest.max(started.elapsed());
        let place = reasons.iter().position(|reason| sessions.contains(&reason.session));
        first += usize::from(place == Some(0));
        named += usize::from(place.is_some());
        if place != Some(0) {
            let given = reasons.first().map(|it| format!("{:.8} {}", it.session, it.evidence.join("; ")));
            println!("miss: {:.70}\n      {}", asked.heading, given.unwrap_or("no session".into()));
        }
    }
    println!("\nOf {} commits, a listed session is first for {first} and named for {named}.", commits.len());
    println!("The slowest took {} ms.", slowest.as_millis());
    Ok(())
}
