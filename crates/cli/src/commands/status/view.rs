//! `status` as text. The first line says whether everything is safe.

use console::{Style, style};
use xscript_health::report::Report;
use xscript_health::summary::{self, Fact, RootLine, Span, Summary, Text, Tone};

use crate::context::Context;
use crate::output::table::{self, Column};
use crate::output::wrapped;

/// What has a tone is shown in `base` too.
fn painted(text: &Text, base: &Style) -> String {
    let paint = |span: &Span| {
        let style = match span.tone {
            Tone::Plain => Style::new(),
            Tone::Faint => base.clone().dim(),
            Tone::Neutral => base.clone(),
            Tone::Safe => base.clone().green(),
            Tone::Caution => base.clone().yellow(),
            Tone::Alarm => base.clone().red(),
        };
        style.apply_to(&span.text).to_string()
    };
    text.spans.iter().map(paint).collect()
}

pub fn verdict(report: &Report) -> String {
    painted(&summary::verdict(report), &Style::new().bold())
}

fn root_lines(roots: &[RootLine]) -> Vec<String> {
    let cells = |root: &RootLine| {
        let remarks = painted(&root.remarks, &Style::new());
        [format!("{:8}", root.agent), root.folder.clone(), root.sessions.clone(), remarks]
    };
    let rows: Vec<_> = roots.iter().map(cells).collect();
    table::render(&[Column::left(""), Column::left(""), Column::right(""), Column::left("")], &rows, None)
}

pub fn render(context: &Context, summary: &Summary) -> Vec<String> {
    let report = &summary.report;
    let line =
        |Fact { label, text }: &Fact| wrapped(&format!("  {label:10}{}", painted(text, &Style::new())), 12);
    let mut facts = summary.facts.iter().map(line);
    let mut lines = vec![wrapped(&verdict(report), 0), String::new()];
    lines.extend(facts.next());
    lines.extend(root_lines(&summary.roots).iter().map(|line| wrapped(&format!("  {line}"), 12)));
    lines.extend(facts);
    for problem in &report.problems {
        let mark = if problem.needs_attention { style("!").red().bold() } else { style("-").yellow() };
        lines.push(wrapped(&format!("\n{mark} {}", problem.what), 2));
        lines.extend(problem.examples.iter().map(|example| format!("    {example}")));
        lines.push(format!("  Fix: {}", problem.fix));
    }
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
