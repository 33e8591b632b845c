//! `status` as text. The first line says whether everything is safe.

use console::style;
use xscript_agents::Agent;
use xscript_health::report::Report;
use xscript_query::State;
use xscript_setup::roots::Origin;

use crate::context::Context;
use crate::output::table::{self, Column};
use crate::output::units::{agreeing, bytes, count, number, since};
use crate::output::{text, wrapped};

/// The first line: whether everything is safe, and whether a session has shrunk.
pub fn verdict(report: &Report) -> String {
    let mut line = safety(report);
    if report.shrunk > 0 {
        let shrunk =
            format!("{} {} shrunk.", count(report.shrunk, "session"), agreeing(report.shrunk, "has", "have"));
        line += &format!(" {}", style(shrunk).yellow().bold());
    }
    line
}

fn safety(report: &Report) -> String {
    if let Some(worst) = report.problems.iter().find(|problem| problem.needs_attention) {
        let lead = if report.pending_files > 0
            || ["damage", "unaccounted", "archive_vanished"].contains(&worst.kind)
        {
            "Not everything is safe."
        } else {
            "Needs attention."
        };
        return format!("{} {}", style(lead).red().bold(), worst.what);
    }
    let (sessions, pending) = (report.sessions, report.pending_files);
    let leaves_out = report.roots.iter().any(|root| root.left_out > 0) || !report.census.cut_off.is_empty();
    let passed_over = report.census.unrecognised.len() + report.census.skipped.len();
    let archived = format!("{} {} archived", count(sessions, "session"), agreeing(sessions, "is", "are"));
    let line = match (sessions, pending) {
        (_, 0) if passed_over > 0 => {
            let were = agreeing(passed_over, "was", "were");
            style(format!("{archived}; {} {were} skipped.", count(passed_over, "path"))).yellow()
        }
        (_, 0) if leaves_out => style(format!("{archived}: all that are not excluded or forgotten.")).green(),
        (0, 0) => return style("Nothing is archived, and no sessions were found.").bold().to_string(),
        (1, 0) => style(format!("{archived}, and there are no others.")).green(),
        (_, 0) => style(format!("All {archived}.")).green(),
        _ => {
            let files = count(pending, "file");
            let are = agreeing(pending, "is", "are");
            style(format!("{archived}; {files} changed within the last minute {are} not yet.")).yellow()
        }
    };
    let mut line = line.bold().to_string();
    let here = if report.remotes.is_empty() { "here" } else { "in the archive" };
    match (report.pruned.saturating_sub(report.census.misplaced.len() as u64), sessions) {
        (0, _) => {}
        (_, 1) => line.push_str(&format!(" It now exists only {here}.")),
        (pruned, _) => line.push_str(&format!(
            " {} of them now {} only {here}.",
            number(pruned),
            agreeing(pruned, "exists", "exist")
        )),
    }
    line
}

fn service_line(report: &Report) -> String {
    let daemon = &report.daemon;
    let uptime = daemon.started.map_or(String::new(), |started| format!(" for {}", since(started)));
    let state = match (&daemon.service, daemon.running) {
        (Some(manager), true) => format!("running{uptime} ({manager})"),
        (None, true) => format!("running{uptime} (started by hand)"),
        (Some(manager), false) => style(format!("not running ({manager})")).red().to_string(),
        (None, false) => style("not installed").yellow().to_string(),
    };
    report.last_capture.map_or(state.clone(), |time| format!("{state}, last capture {} ago", since(time)))
}

/// One root, or all those that a pattern stands for.
struct RootRow {
    agent: Agent,
    name: String,
    exists: bool,
    readable: bool,
    sessions: u64,
    due: u64,
    left_out: u64,
}

fn root_rows(context: &Context, report: &Report) -> Vec<RootRow> {
    let mut rows: Vec<RootRow> = Vec::new();
    for (root, census) in report.roots.iter().zip(&report.census.roots) {
        // An app's sessions are in the roots of its tasks.
        let mut apps =
            context.lookouts.iter().filter(|it| it.origin == Origin::App).flat_map(|it| it.roots());
        if root.readable && root.sessions == 0 && apps.any(|folder| folder == census.root) {
            continue;
        }
        let pattern = context
            .lookouts
            .iter()
            .find(|it| it.is_pattern() && it.roots().any(|found| found == census.root));
        let name = context.show(pattern.map_or(&census.root.path, |lookout| &lookout.pattern));
        match rows.iter_mut().find(|row| row.agent == root.agent && row.name == name) {
            Some(row) => {
                row.readable &= root.readable;
                row.sessions += root.sessions;
                row.due += root.due_for_cleanup;
                row.left_out += root.left_out;
            }
            None => rows.push(RootRow {
                agent: root.agent,
                name,
                exists: root.exists,
                readable: root.readable,
                sessions: root.sessions,
                due: root.due_for_cleanup,
                left_out: root.left_out,
            }),
        }
    }
    rows
}

/// For each root its agent, its folder, its sessions and any remarks.
pub fn root_cells(context: &Context, report: &Report) -> Vec<[String; 4]> {
    let rows = root_rows(context, report);
    let cells = |(index, root): (usize, &RootRow)| {
        // A pruned session is in no folder, so it counts with its agent's first.
        let is_first = rows[..index].iter().all(|earlier| earlier.agent != root.agent);
        let states = report.census.states.iter();
        let pruned = states
            .filter(|(key, state)| is_first && key.agent == root.agent && **state == State::Pruned)
            .count() as u64;
        let mut remarks = Vec::new();
        remarks.extend((!root.readable).then(|| style("cannot be read").red().to_string()));
        remarks.extend((!root.exists).then(|| style("no such folder").dim().to_string()));
        remarks.extend((pruned > 0).then(|| format!("{} pruned", number(pruned))));
        remarks.extend((root.due > 0).then(|| format!("{} due for cleanup within 7 days", number(root.due))));
        remarks.extend(
            (root.left_out > 0).then(|| format!("{} more excluded or forgotten", number(root.left_out))),
        );
        let sessions = match root.sessions + pruned {
            0 if !root.exists || !root.readable => String::new(),
            sessions => count(sessions, "session"),
        };
        [format!("{:8}", root.agent), root.name.clone(), sessions, remarks.join(", ")]
    };
    rows.iter().enumerate().map(cells).collect()
}

fn root_lines(context: &Context, report: &Report) -> Vec<String> {
    let cells = root_cells(context, report);
    table::render(&[Column::left(""), Column::left(""), Column::right(""), Column::left("")], &cells, None)
}

fn archive_line(context: &Context, report: &Report) -> String {
    let path = context.show(&context.settings.archive);
    let verified = match (report.verified, report.last_checked) {
        _ if report.census.room.is_none() => return format!("{path}  not made yet"),
        (Some(all), Some(last)) if last.duration_since(all).as_hours() >= 24 => {
            format!("last checked {} ago, all of it within {}", since(last), since(all))
        }
        (Some(all), _) => format!("verified {} ago", since(all)),
        (None, Some(last)) => format!("partly verified {} ago", since(last)),
        (None, None) => "not verified yet".to_owned(),
    };
    format!("{path}  {} stored in {}, {verified}", bytes(report.source_bytes), bytes(report.stored_bytes))
}

/// What there is to say besides the agents' folders, the service first.
pub fn facts(context: &Context, report: &Report) -> Vec<(&'static str, String)> {
    let mut facts = vec![("Service", service_line(report)), ("Archive", archive_line(context, report))];
    facts.extend(
        (report.elsewhere > 0)
            .then(|| ("Pulled", format!("{} from other machines", count(report.elsewhere, "session")))),
    );
    let kin = context.excluded_kin();
    let worktrees = kin.worktrees.iter().map(|worktree| context.show(worktree));
    let clones = kin.repositories.iter().map(|name| format!("clones of {}", text::line(name)));
    let also: Vec<String> = worktrees.chain(clones).collect();
    if !also.is_empty() {
        facts.push(("Excluded", format!("also {}", also.join(", "))));
    }
    facts.extend(report.remotes.iter().map(|remote| ("Remote", remote.line())));
    facts.extend(report.briefs.iter().map(|briefs| ("Briefs", briefs.line())));
    facts
}

pub fn render(context: &Context, report: &Report) -> Vec<String> {
    let mut facts =
        facts(context, report).into_iter().map(|(label, fact)| wrapped(&format!("  {label:10}{fact}"), 12));
    let mut lines = vec![wrapped(&verdict(report), 0), String::new()];
    lines.extend(facts.next());
    lines.extend(root_lines(context, report).iter().map(|line| wrapped(&format!("  {line}"), 12)));
    lines.extend(facts);
    for problem in &report.problems {
        let mark = if problem.needs_attention { style("!").red().bold() } else { style("-").yellow() };
        lines.push(wrapped(&format!("\n{mark} {}", problem.what), 2));
        lines.extend(problem.examples.iter().map(|example| format!("    {example}")));
        lines.push(format!("  Fix: {}", problem.fix));
    }
    let mut hints = Vec::new();
    if report.daemon.service.is_none()
        && !report.daemon.running
        && !report.problems.iter().any(|problem| problem.kind == "overdue")
    {
        hints.push("Keep archiving:  xscriptd install");
    }
    if report.daemon.service.is_some() && context.service(None).1.stops_at_logout() {
        hints.push("Keep the service running after you log out:  loginctl enable-linger");
    }
    if report.pruned > 0 {
        hints.push("Bring one back:  xscriptd list --pruned, then xscriptd restore ID");
    }
    lines.extend((!hints.is_empty()).then(|| format!("\n{}", hints.join("\n"))));
    lines
}
