use std::collections::HashMap;

use anyhow::Result;
use console::style;
use serde::Serialize;
use xscript_query::{Counts, Grouping, Project};

use crate::Outcome;
use crate::context::Context;
use crate::filters::{Filters, checkout_here, note_nearest};
use crate::output::table::{self, Column};
use crate::output::units::number;
use crate::output::{self, say};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum By {
    Day,
    Project,
    Agent,
    Model,
}

#[derive(Debug, clap::Args)]
pub struct Stats {
    /// What the rows are
    #[arg(long, value_enum, default_value_t = By::Agent)]
    by: By,
    /// Print JSON, with exact numbers
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Serialize)]
struct Row<'a> {
    key: &'a str,
    /// Of a project, whose key is its main folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(flatten)]
    counts: Counts,
}

/// `9,120`, `48.3k`, `1.2B`
fn tokens(count: u64) -> String {
    let scale = [(999_950_000, 1e9, 'B'), (999_950, 1e6, 'M'), (10_000, 1e3, 'k')]
        .into_iter()
        .find(|(least, ..)| count >= *least);
    scale.map_or(number(count), |(_, unit, letter)| format!("{:.1}{letter}", count as f64 / unit))
}

fn cells(name: String, counts: Counts) -> [String; 9] {
    let Counts { sessions, human_turns, assistant_turns, tool_calls, tokens: cost, .. } = counts;
    let [sessions, human, assistant, calls] =
        [sessions, human_turns, assistant_turns, tool_calls].map(number);
    let [input, written, read, output] =
        [cost.input, cost.cache_write, cost.cache_read, cost.output].map(tokens);
    [name, sessions, human, assistant, calls, input, written, read, output]
}

impl Stats {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let (grouping, heading) = match self.by {
            By::Day => (Grouping::Day(xscript_text::units::zone()), "DAY"),
            By::Project => (Grouping::Project, "PROJECT"),
            By::Agent => (Grouping::Agent, "AGENT"),
            By::Model => (Grouping::Model, "MODEL"),
        };
        let mut projects = HashMap::new();
        let stats = context.read(|reader| {
            let filter = self.filters.current(context, reader)?;
            if self.by == By::Project {
                reader.query.use_checkout(checkout_here());
                let known = reader.query.sessions(&filter)?.into_iter().filter_map(|session| session.project);
                projects = known.map(|project| (project.folder().to_owned(), project)).collect();
            }
            let stats = reader.query.stats(&filter, &grouping)?;
            if stats.groups.is_empty() {
                note_nearest(&reader.query, &filter)?;
            }
            Ok(stats)
        })?;
        let name_of = |key: &String| projects.get(key).map(Project::name);
        let mut rows: Vec<Row<'_>> =
            stats.groups.iter().map(|(key, &counts)| Row { key, name: name_of(key), counts }).collect();
        if self.by != By::Day {
            rows.sort_by_key(|row| std::cmp::Reverse(row.counts.tokens.output));
        }
        if self.json {
            output::json(&serde_json::json!({"by": self.by, "rows": rows, "total": stats.total}))?;
            return Ok(Outcome::Done);
        }
        let name = |key: &str| {
            let name: Vec<char> = context.show(key.as_ref()).chars().collect();
            if name.len() > 40 {
                ['…'].iter().chain(&name[name.len() - 39..]).collect()
            } else {
                String::from_iter(name)
            }
        };
        let total = cells("total".into(), stats.total).map(|cell| style(cell).bold().to_string());
        let lines: Vec<_> = rows
            .iter()
            .map(|row| cells(name(row.name.unwrap_or(row.key)), row.counts))
            .chain([total])
            .collect();
        let columns = [
            Column::left(heading),
            Column::right("SESSIONS"),
            Column::right("TURNS"),
            Column::right("REPLIES").expendable(4),
            Column::right("CALLS").expendable(1),
            Column::right("INPUT"),
            Column::right("CACHE WRITE").expendable(3),
            Column::right("CACHE READ").expendable(2),
            Column::right("OUTPUT"),
        ];
        say!("{}", table::render(&columns, &lines, table::screen_width()).join("\n"))?;
        Ok(Outcome::Done)
    }
}
