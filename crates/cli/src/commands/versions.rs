use anyhow::Result;
use console::style;
use xscript_query::{Cause, Departure, Version};

use crate::Outcome;
use crate::context::Context;
use crate::output::table::{self, Column};
use crate::output::units::{bytes, moment, number};
use crate::output::{self, say};

#[derive(Debug, clap::Args)]
pub struct Versions {
    /// The session, a citation, or the path of any archived file
    session: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn version_row(version: &Version, here: &str) -> [String; 6] {
    let cause = match version.cause {
        Cause::Shrank => "shrank: cut short or rewritten smaller",
        Cause::Rewritten => "rewritten in place",
        Cause::Replaced => "replaced by another file",
        Cause::SecondCopy => "a second file with this id",
        Cause::Imported => "imported from a backup",
        Cause::Continued => "continued from another machine",
        Cause::Salvaged => "restored with gaps from a damaged version",
        _ => "first archived",
    };
    let machine = format!("on {}", output::text::line(&version.machine));
    let marks = [
        (!version.machine.is_empty() && version.machine != here, style(&*machine)),
        (version.best, style("best").green()),
        (version.current, style("current")),
        (version.damaged, style("damaged").red()),
    ];
    let marks: Vec<String> =
        marks.iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark.to_string()).collect();
    [
        version.number.to_string(),
        moment(version.archived),
        bytes(version.bytes),
        number(version.human_turns + version.assistant_turns),
        version.last_turn.map(moment).unwrap_or_default(),
        if marks.is_empty() { cause.to_owned() } else { format!("{cause} ({})", marks.join(", ")) },
    ]
}

impl Versions {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let file = context.read(|reader| Ok(reader.query.file(&reader.resolve(&self.session)?.source)?))?;
        if self.json {
            output::json(&file.versions())?;
            return Ok(Outcome::Done);
        }
        let mut rows: Vec<_> = file
            .versions()
            .iter()
            .map(|version| (version.archived, version_row(version, &context.settings.machine)))
            .collect();
        for (index, Departure { time, from, moved, .. }) in file.departures.iter().enumerate() {
            // A move that was noticed in two steps was first taken for a deletion.
            let was_move =
                file.departures.get(index + 1).is_some_and(|next| next.moved && next.from == *from);
            let what = format!(
                "{} from {}",
                if *moved { "moved" } else { "deleted" },
                context.show(from.parent().unwrap_or(from))
            );
            if *moved || !was_move {
                rows.push((
                    *time,
                    [String::new(), moment(*time), String::new(), String::new(), String::new(), what],
                ));
            }
        }
        rows.sort_by_key(|(time, _)| *time);
        let columns = [
            Column::right("VERSION"),
            Column::left("WHEN"),
            Column::right("SIZE"),
            Column::right("MESSAGES"),
            Column::left("LAST TURN").expendable(1),
            Column::left("WHAT HAPPENED").folded(),
        ];
        let rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
        say!(
            "{}\n\n{}",
            context.show(&file.path),
            table::render(&columns, &rows, table::screen_width()).join("\n")
        )?;
        Ok(Outcome::Done)
    }
}
