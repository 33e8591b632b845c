//! A comparison as text.

use console::{style, truncate_str};
use xscript_distill::compare::{Arm, Confounder, Report, Run};
use xscript_query::Outcome;

use crate::output::table::{self, Column};
use crate::output::text;
use crate::output::units::count;

const LONGEST_SUBJECT: usize = 200;
const LONGEST_VALUE: usize = 70;

fn row(Run { run, finding, .. }: &Run) -> [String; 3] {
    let verdict = if finding.met { style("  met").green() } else { style("  not met").red() }.to_string();
    let (Some(cited), Some(subject)) = (&finding.call, &finding.subject) else {
        let reason = match finding.candidates {
            0 if !finding.answered => "(the model never answered)".to_owned(),
            0 => "(no such call)".to_owned(),
            calls => format!("(no match in {})", count(calls, "call")),
        };
        return [verdict, text::line(run), style(reason).dim().to_string()];
    };
    let ending = match cited.call.outcome {
        Outcome::Refused => " (refused)",
        Outcome::Error => " (failed)",
        Outcome::Ok | Outcome::Unknown => "",
    };
    let subject = format!("{}{ending}", truncate_str(&text::line(subject), LONGEST_SUBJECT, "…"));
    [verdict, style(text::line(&cited.citation)).cyan().to_string(), subject]
}

fn untitled_table(rows: &[[String; 3]]) -> Vec<String> {
    table::render(
        &[Column::left(""), Column::left(""), Column::left("").folded()],
        rows,
        table::screen_width(),
    )
}

fn arm_lines(name: &str, arm: &Arm) -> Vec<String> {
    let absent = if arm.without_call > 0 {
        format!(", {} with no such call", arm.without_call)
    } else {
        String::new()
    };
    let heading = format!("\n{}{absent}", style(format!("{name}: {}/{}", arm.hits, arm.runs)).bold());
    let rows: Vec<_> = arm.results.iter().map(row).collect();
    [heading].into_iter().chain(untitled_table(&rows)).collect()
}

fn separation(a: &Arm, b: &Arm, chance: f64, separate: bool) -> String {
    let split = format!("{}/{} against {}/{}", a.hits, a.runs, b.hits, b.runs);
    let odds = if chance < 1e-6 {
        "less than 1 time in a million".into()
    } else {
        format!("about 1 time in {:.0}", 1.0 / chance)
    };
    let is_clean = [(a.runs, 0), (0, b.runs)].contains(&(a.hits, b.hits));
    match (separate, is_clean) {
        (true, _) => {
            format!("{} {split}. Chance alone does that {odds}.", style("The arms separate:").bold())
        }
        (false, true) => format!(
            "{} {split} is a clean split, but chance alone does that {}. Run at least four of each.",
            style("Too few runs to tell:").bold(),
            if chance > 0.5 { "all the time" } else { &odds }
        ),
        (false, false) => format!(
            "{} {split} shows nothing that chance would not.",
            style("The arms do not separate:").bold()
        ),
    }
}

fn confounder_lines(Confounder { what, a, b }: &Confounder) -> [[String; 3]; 2] {
    // Two long prompts may differ only near their ends.
    let first = a.keys().chain(b.keys()).next().map_or("", String::as_str);
    let shared = a
        .keys()
        .chain(b.keys())
        .map(|value| value.chars().zip(first.chars()).take_while(|(x, y)| x == y).count())
        .min();
    let skipped =
        shared.filter(|&shared| shared > LONGEST_VALUE / 2).map_or(0, |shared| shared - LONGEST_VALUE / 4);
    let value = |(value, runs): (&String, &usize)| {
        let shown: String =
            (skipped > 0).then_some('…').into_iter().chain(value.chars().skip(skipped)).collect();
        format!("{} ({})", truncate_str(&text::line(&shown), LONGEST_VALUE, "…"), count(*runs, "run"))
    };
    [(*what, "A", a), ("", "B", b)].map(|(what, arm, tally)| {
        [format!("  {what}"), arm.into(), tally.iter().map(value).collect::<Vec<_>>().join(", ")]
    })
}

pub fn render(report: &Report) -> Vec<String> {
    let mut lines = vec![text::line(&report.predicate)];
    let arms = [("A", &report.a), ("B", &report.b)];
    lines.extend(arms.into_iter().filter_map(|(name, arm)| Some(arm_lines(name, arm.as_ref()?))).flatten());
    let (Some(a), Some(b), Some(chance), Some(separate)) =
        (&report.a, &report.b, report.chance, report.separate)
    else {
        lines.push(match report.misses() {
            0 => "\nEvery run met it.".into(),
            misses => format!("\n{} did not meet it.", count(misses, "run")),
        });
        return lines;
    };
    lines.push(format!("\n{}", separation(a, b, chance, separate)));
    if report.confounders.is_empty() {
        lines.push("The transcripts show no other difference between the arms.".into());
    } else {
        let rows: Vec<_> = report.confounders.iter().flat_map(confounder_lines).collect();
        lines.push("\nThe arms also differ in:".into());
        lines.extend(untitled_table(&rows));
        lines.push(
            style("So a difference between them cannot be put down to the change.")
                .yellow()
                .bold()
                .to_string(),
        );
    }
    if !report.unrecorded.is_empty() {
        lines.push(format!(
            "Not every run records its {}; check that yourself.",
            report.unrecorded.join(", ")
        ));
    }
    lines
}
