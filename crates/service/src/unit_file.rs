//! Fills in the systemd unit template, quoting as systemd.service(5) requires.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const TEMPLATE: &str = include_str!("../../../systemd/xscriptd.service");

/// Starts a program whose path systemd refuses. `env` would take a path with `=` for an assignment.
const SHELL_LAUNCHER: &str = r#"/bin/sh -c "exec \"$$0\" \"$$@\"""#;

pub(crate) fn render(program: &Path, arguments: &[OsString]) -> String {
    let exec_start = format!("ExecStart={}", command_line(program, arguments));
    let lines = TEMPLATE.lines().map(|line| if line.starts_with("ExecStart=") { &exec_start } else { line });
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn command_line(program: &Path, arguments: &[OsString]) -> String {
    let mut words = vec![executable(program)];
    words.extend(arguments.iter().map(|argument| quote(argument)));
    words.join(" ")
}

fn executable(program: &Path) -> String {
    let is_refused = |character: char| character.is_control() || matches!(character, '"' | '\'' | '\\');
    match program.to_str() {
        // Variables are not expanded in the executable's path, so a doubled `$` would stay doubled.
        Some(path) if !path.contains(is_refused) => quote(program.as_os_str()).replace("$$", "$"),
        _ => format!("{SHELL_LAUNCHER} {}", quote(program.as_os_str())),
    }
}

fn quote(word: &OsStr) -> String {
    let mut quoted = String::from('"');
    for chunk in word.as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '%' | '$' => quoted.extend([character, character]),
                '"' | '\\' => quoted.extend(['\\', character]),
                _ if character.is_alphanumeric() || matches!(character, ' '..='~') => quoted.push(character),
                // systemd refuses a line with a control character or a Unicode non-character.
                _ => quoted.extend(character.to_string().bytes().map(escape)),
            }
        }
        quoted.extend(chunk.invalid().iter().copied().map(escape));
    }
    quoted + "\""
}

fn escape(byte: u8) -> String {
    format!("\\x{byte:02x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_command_line_differs_from_the_template() {
        let unit = render(Path::new("/bin/xscriptd"), &["run".into()]);
        let changed: Vec<_> = unit.lines().filter(|line| !TEMPLATE.lines().any(|own| own == *line)).collect();
        assert_eq!(changed, [r#"ExecStart="/bin/xscriptd" "run""#]);
        assert_eq!(unit.lines().count(), TEMPLATE.lines().count());
    }

    #[test]
    fn arguments_are_quoted() {
        let cases: [(&[u8], &str); 9] = [
            (b"", r#""""#),
            (b"my files", r#""my files""#),
            (b"100%h", r#""100%%h""#),
            (b"${HOME}", r#""$${HOME}""#),
            (br#"a"b\c"#, r#""a\"b\\c""#),
            (b"it's ;", r#""it's ;""#),
            (b"a\nUser=root", r#""a\x0aUser=root""#),
            (b"caf\xe9", r#""caf\xe9""#),
            ("café\u{ffff}".as_bytes(), r#""café\xef\xbf\xbf""#),
        ];
        for (word, expected) in cases {
            assert_eq!(quote(OsStr::from_bytes(word)), expected);
        }
    }

    #[test]
    fn a_dollar_in_the_executable_is_not_doubled() {
        assert_eq!(executable(Path::new("/5% $a$$/xscriptd")), r#""/5%% $a$$/xscriptd""#);
    }

    #[test]
    fn an_executable_that_systemd_refuses_goes_through_the_shell() {
        assert_eq!(
            executable(Path::new("/it's $5/xscriptd")),
            r#"/bin/sh -c "exec \"$$0\" \"$$@\"" "/it's $$5/xscriptd""#
        );
    }
}
