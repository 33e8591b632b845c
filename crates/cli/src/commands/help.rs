//! `-h` and `--help`: the commands in groups, which clap cannot do, and examples.

use clap::builder::styling::Style;
use clap::{Command, CommandFactory, FromArgMatches, Parser};

use super::Arguments;

/// What `-h` shows.
const EVERYDAY: [(&str, &str); 3] = [
    ("Keep", "install status remote"),
    ("Bring back", "list restore"),
    ("Read back", "brief note why search serve connect"),
];

const GROUPS: [(&str, &str); 6] = [
    ("Keep", "install status sync run import uninstall"),
    ("Bring back", "list restore versions cat"),
    ("Read", "search show serve stats export"),
    ("Use again", "brief note why handoff connect distill mcp trace compare"),
    ("Other disks and machines", "remote push pull"),
    ("Upkeep", "verify compact reindex forget completions manuals"),
];

const FIRST_EXAMPLES: &str = "\
Examples:
  xscriptd install                 Archive everything, and keep doing so
  xscriptd status                  Is everything safe?
  xscriptd list --pruned           Sessions that now exist only in the archive
  xscriptd restore 3bc14e04        Bring one back, ready to resume
  xscriptd brief --project .       What was chosen here, and what is open";

const SHORT_FOOTER: &str = "`xscriptd --help` lists every command, and `xscriptd COMMAND -h` its options.";
const LONG_FOOTER: &str = "\
SESSION is an id, a unique prefix of one, or the path of a transcript.
Exit status: 0 done, 1 failed, 2 wrong usage, 3 something needs attention.";

const EXAMPLES: [(&str, &[&str]); 14] = [
    ("list", &["--pruned --since 30d", "--project . --all"]),
    ("restore", &["3bc14e04", "--all --map /Users/me=/home/me", "--all --to /tmp/copy"]),
    ("cat", &["3bc14e04 --version 1"]),
    ("import", &["/mnt/old-laptop/home/me"]),
    ("search", &["where did I reject redis", "'\"integer cents\"' --project shop", "--raw 'E0\\d{3}'"]),
    ("show", &["3bc14e04 --tools", "3bc14e04:157"]),
    ("stats", &["--by day --since 7d"]),
    ("export", &["3bc14e04 --scrub --output session.html", "--project . --to ~/notes/shop"]),
    ("brief", &["3bc14e04", "--project .", "--since 7d", "--project . --model claude"]),
    ("note", &["done n4k7x2qa", "add rejected 'No Redis: one more thing to run'", "auto claude"]),
    ("why", &["src/cart.rs:120", "src/cart.rs:100-140", "HEAD~3", "main..HEAD", "src/"]),
    ("connect", &["claude", "codex --remove"]),
    ("trace", &["3bc14e04 --subagents", "run.jsonl --results"]),
    ("forget", &["3bc14e04"]),
];

fn grouped(command: &Command, groups: &[(&str, &str)]) -> String {
    let (heading, bold) = (Style::new().bold().underline(), Style::new().bold());
    let width = crate::output::table::screen_width().unwrap_or(usize::MAX).max(40);
    let line = |name: &str| {
        let about = command.find_subcommand(name)?.get_about()?.to_string();
        let about = textwrap::wrap(&about, width - 15).join(&format!("\n{:15}", ""));
        Some(format!("  {bold}{name:13}{bold:#}{about}\n"))
    };
    let group = |(title, names): &(&str, &str)| {
        format!("{heading}{title}:{heading:#}\n{}\n", names.split(' ').filter_map(line).collect::<String>())
    };
    groups.iter().map(group).collect::<String>().trim_end().to_owned()
}

pub fn command() -> Command {
    let command = EXAMPLES.iter().fold(Arguments::command(), |command, (name, examples)| {
        let lines: String =
            examples.iter().map(|arguments| format!("\n  xscriptd {name} {arguments}")).collect();
        command.mut_subcommand(name, |it| it.after_help(format!("Examples:{lines}")))
    });
    let (everyday, all) = (grouped(&command, &EVERYDAY), grouped(&command, &GROUPS));
    let heading = Style::new().bold().underline();
    // Only the text before and after the options can differ between `-h` and `--help`.
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{{before-help}}\
         {heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    command
        .help_template(template)
        .before_help(everyday)
        .before_long_help(all)
        .after_help(format!("{FIRST_EXAMPLES}\n\n{SHORT_FOOTER}"))
        .after_long_help(format!("{FIRST_EXAMPLES}\n\n{LONG_FOOTER}"))
}

pub fn parse() -> Arguments {
    // Only help and errors need the groups and the examples.
    let with_help = |_| Arguments::from_arg_matches(&command().get_matches());
    Arguments::try_parse().or_else(with_help).unwrap_or_else(|error| error.exit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let (command, mut grouped) =
            (command(), GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect::<Vec<_>>());
        let mut all: Vec<_> = command.get_subcommands().map(Command::get_name).collect();
        grouped.sort_unstable();
        all.sort_unstable();
        assert_eq!(grouped, all);
    }

    #[test]
    fn every_example_parses() {
        for (name, arguments) in
            EXAMPLES.iter().flat_map(|(name, examples)| examples.iter().map(move |it| (name, it)))
        {
            let words = shlex::split(&format!("xscriptd {name} {arguments}")).unwrap();
            command().try_get_matches_from(words).unwrap();
        }
    }
}
