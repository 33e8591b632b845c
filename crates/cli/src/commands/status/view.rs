//! `status` as text. The first line says whether everything is safe.

use console::{Style, style};
use xscript_health::problem::Problem;
use xscript_health::report::Report;
use xscript_health::summary::{self, Fact, RootLine, Span, Summary, Text, Tone};

use crate::context::Context;
use crate::output::table::{self, Column};
use crate::output::wrapped;

/// What has a tone is shown in `base` too.
fn paint(span: &Span, base: Style) -> String {
    let style = match span.tone {
        Tone::Plain => Style::new(),
        Tone::Faint => base.dim(),
        Tone::Neutral => base,
        Tone::Safe => base.green(),
        Tone::Caution => base.yellow(),
        Tone::Alarm => base.red(),
    };
    style.apply_to(&span.text).to_string()
}

fn painted(text: &Text) -> String {
    text.spans.iter().map(|span| paint(span, Style::new())).collect()
}

pub fn verdict(report: &Report) -> String {
    summary::verdict(report).spans.iter().map(|span| paint(span, Style::new().bold())).collect()
}

/// If it is wider than the screen, each of its sentences begins a line.
pub fn fitted_verdict(report: &Report) -> String {
    let line = verdict(report);
    if wrapped(&line, 0) == line {
        return line;
    }
    let sentences = summary::verdict(report).spans.into_iter().filter(|span| span.text != " ");
    wrapped(&sentences.map(|span| paint(&span, Style::new().bold())).collect::<Vec<_>>().join("\n"), 0)
}

/// Only sentences are wrapped, so that paths and commands copy whole.
fn problem_lines(problem: &Problem) -> Vec<String> {
    let mark = if problem.needs_attention { style("!").red().bold() } else { style("-").yellow() };
    let mut lines = vec![String::new(), wrapped(&format!("{mark} {}", problem.what), 2)];
    for example in &problem.examples {
        let line = format!("    {example}");
        lines.push(if example.ends_with('.') { wrapped(&line, 4) } else { line });
    }
    let fix = format!("  Fix: {}", problem.fix);
    lines.push(if problem.has_command() { fix } else { wrapped(&fix, 7) });
    lines
}

fn root_lines(roots: &[RootLine]) -> Vec<String> {
    let cells = |root: &RootLine| {
        [format!("{:8}", root.agent), root.folder.clone(), root.sessions.clone(), painted(&root.remarks)]
    };
    let rows: Vec<_> = roots.iter().map(cells).collect();
    table::render(&[Column::left(""), Column::left(""), Column::right(""), Column::left("")], &rows, None)
}

pub fn render(context: &Context, summary: &Summary) -> Vec<String> {
    let report = &summary.report;
    let line = |Fact { label, text }: &Fact| wrapped(&format!("  {label:10}{}", painted(text)), 12);
    let mut facts = summary.facts.iter().map(line);
    let mut lines = vec![fitted_verdict(report), String::new()];
    lines.extend(facts.next());
    lines.extend(root_lines(&summary.roots).iter().map(|line| wrapped(&format!("  {line}"), 12)));
    lines.extend(facts);
    lines.extend(report.problems.iter().flat_map(problem_lines));
    let mut hints = Vec::new();
    if summary.install.is_some() && !report.problems.iter().any(|problem| problem.kind == "overdue") {
        hints.push("Keep archiving:  xscriptd install");
    }
    if report.daemon.service.is_some() && context.service(None).1.stops_at_logout() {
        hints.push("Keep the service running after you log out:  loginctl enable-linger");
    }
    if report.pruned > 0 {
        hints.push("Bring one back:  xscriptd list --pruned, then xscriptd restore ID");
    }
    if !hints.is_empty() {
        lines.push(format!("\n{}", hints.join("\n")));
    }
    lines
}
