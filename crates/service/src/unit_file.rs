//! Fills in the systemd unit template, quoting as systemd.service(5) requires.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const TEMPLATE: &str = include_str!("../../../systemd/xscriptd.service");

/// Decodes its arguments and runs them. The dot keeps the shell from dropping a final newline.
const DECODER: &str =
    r#"for word; do word=$(printf %b. "$word"); shift; set -- "$@" "${word%.}"; done; exec "$@""#;

pub(crate) fn render(program: &Path, arguments: &[OsString]) -> String {
    let exec_start = format!("ExecStart={}", command_line(program, arguments));
    let after_stop = [arguments, &["--after-stop".into()]].concat();
    let exec_stop_post = format!("ExecStopPost={}", command_line(program, &after_stop));
    let lines = TEMPLATE.lines().map(|line| match line.split_once('=') {
        Some(("ExecStart", _)) => &exec_start,
        Some(("ExecStopPost", _)) => &exec_stop_post,
        _ => line,
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn command_line(program: &Path, arguments: &[OsString]) -> String {
    direct(program, arguments).unwrap_or_else(|| through_shell(program, arguments)).join(" ")
}

fn direct(program: &Path, arguments: &[OsString]) -> Option<Vec<String>> {
    // systemd refuses these in the executable's path, however they are escaped.
    let program = plain_text(program.as_os_str()).filter(|path| !path.contains(['"', '\'', '\\']))?;
    // It expands no variable there, so a doubled `$` would stay doubled.
    let executable = Some(quote(program).replace("$$", "$"));
    [executable].into_iter().chain(arguments.iter().map(|argument| plain_text(argument).map(quote))).collect()
}

/// systemd could pass any byte as `\xNN`, but D-Bus carries only text, so `systemctl status` would then fail.
fn through_shell(program: &Path, arguments: &[OsString]) -> Vec<String> {
    let words = [program.as_os_str()].into_iter().chain(arguments.iter().map(OsString::as_os_str));
    let shell = ["/bin/sh", "-c", DECODER, "xscriptd"].map(quote);
    shell.into_iter().chain(words.map(|word| quote(&encode_for_printf(word)))).collect()
}

fn plain_text(word: &OsStr) -> Option<&str> {
    let is_noncharacter = |code: u32| (0xfdd0..=0xfdef).contains(&code) || code & 0xfffe == 0xfffe;
    let is_refused = |character: char| character.is_control() || is_noncharacter(character.into());
    word.to_str().filter(|text| !text.contains(is_refused))
}

fn encode_for_printf(word: &OsStr) -> String {
    let encode = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\0{byte:03o}"),
    };
    word.as_bytes().iter().map(encode).collect()
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%").replace('$', "$$"))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn only_the_command_lines_differ_from_the_template() {
        let unit = render(Path::new("/bin/xscriptd"), &["run".into()]);
        let changed: Vec<_> = unit.lines().filter(|line| !TEMPLATE.lines().any(|own| own == *line)).collect();
        assert_eq!(
            changed,
            [r#"ExecStart="/bin/xscriptd" "run""#, r#"ExecStopPost="/bin/xscriptd" "run" "--after-stop""#]
        );
        assert_eq!(unit.lines().count(), TEMPLATE.lines().count());
    }

    #[test]
    fn arguments_are_quoted() {
        let cases = [
            ("", r#""""#),
            ("my café", r#""my café""#),
            ("100%h", r#""100%%h""#),
            ("${HOME}", r#""$${HOME}""#),
            (r#"a"b\c"#, r#""a\"b\\c""#),
            ("it's ;", r#""it's ;""#),
        ];
        for (word, quoted) in cases {
            assert_eq!(command_line(Path::new("/x"), &[word.into()]), format!("\"/x\" {quoted}"));
        }
    }

    #[test]
    fn a_dollar_in_the_executable_is_not_doubled() {
        assert_eq!(command_line(Path::new("/5% $a$$/xscriptd"), &[]), r#""/5%% $a$$/xscriptd""#);
    }

    #[test]
    fn what_systemd_cannot_take_goes_through_the_shell() {
        let cases: [(&str, &[u8], &str); 4] = [
            ("/it's $5", b"run", r#""/it's $$5" "run""#),
            ("/x", b"a\nUser=root", r#""/x" "a\\0012User=root""#),
            ("/x", b"caf\xe9", r#""/x" "caf\\0351""#),
            ("/x", "\u{ffff}".as_bytes(), r#""/x" "\\0357\\0277\\0277""#),
        ];
        for (program, argument, ending) in cases {
            let line = command_line(Path::new(program), &[OsStr::from_bytes(argument).to_owned()]);
            assert!(line.starts_with(r#""/bin/sh" "-c" "#) && line.ends_with(ending), "{line}");
        }
    }

    #[test]
    fn the_shell_gets_every_byte_back() {
        let word: Vec<u8> = (1..=u8::MAX).chain(*b"\\c\n\n").collect();
        let encoded = encode_for_printf(OsStr::from_bytes(&word));
        let arguments = ["-c", DECODER, "xscriptd", "printf", "%s|", &encoded, ""];
        assert_eq!(
            Command::new("/bin/sh").args(arguments).output().unwrap().stdout,
            [&word[..], b"||"].concat()
        );
    }
}
