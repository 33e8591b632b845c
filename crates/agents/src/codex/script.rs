//! Reads the commands out of a code-mode script, for rollouts that do not report them.

use crate::Action;
use crate::transcript::text::Text;

/// The commands that `script` spells out as literals, one on each line.
pub(super) fn action(script: &str) -> Action {
    let mut commands = Text::new();
    for call in script.split("exec_command(").skip(1) {
        if let Some(command) = command(call) {
            commands.push_line(&command);
        }
    }
    match commands.finish() {
        command if command.is_empty() => Action::Other,
        command => Action::Shell { command },
    }
}

fn command(arguments: &str) -> Option<String> {
    let (_, rest) = arguments.split_once("cmd")?;
    let mut characters =
        rest.trim_start_matches(['"', '\'']).trim_start().strip_prefix(':')?.trim_start().chars();
    let quote = characters.next().filter(|quote| matches!(quote, '"' | '\'' | '`'))?;
    let mut command = String::new();
    loop {
        command.push(match characters.next()? {
            '\\' => match characters.next()? {
                'n' => '\n',
                't' => '\t',
                literal => literal,
            },
            character if character == quote => return Some(command),
            character => character,
        });
    }
}
