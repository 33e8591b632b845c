//! Shows the alert on stdin as a desktop notification.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use xscript_health::alerts::Alert;

const TITLE: &str = "xscriptd needs attention";
const ELSEWHERE: &str = "to get alerts in another way, set `command` under [alerts] in config.toml";

pub fn notify() -> Result<()> {
    let alert: Alert = serde_json::from_reader(std::io::stdin()).context("cannot read the alert")?;
    let body = format!("{}\nFix: {}", alert.what, alert.fix);
    let command = if cfg!(target_os = "macos") { through_osascript(&body) } else { over_session_bus(&body) };
    show(command).with_context(|| format!("cannot show a notification; {ELSEWHERE}"))
}

fn show(mut command: Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

fn through_osascript(body: &str) -> Command {
    // As arguments, the words are never taken for a script.
    let script =
        ["on run argv", "display notification (item 1 of argv) with title (item 2 of argv)", "end run"];
    let mut command = Command::new("osascript");
    command.args(script.iter().flat_map(|line| ["-e", line])).args([body, TITLE]);
    command
}

/// `busctl` comes with systemd and with elogind.
fn over_session_bus(body: &str) -> Command {
    const SERVICE: &str = "org.freedesktop.Notifications";
    // The body is markup, and a path can hold anything.
    let body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let (replaces, actions, hints, until_dismissed) = ("0", "0", "0", "0");
    let mut command = Command::new("busctl");
    command.args(["--user", "--", "call", SERVICE, "/org/freedesktop/Notifications", SERVICE, "Notify"]);
    command.args(["susssasa{sv}i", "xscriptd", replaces, "dialog-warning", TITLE, &body]);
    command.args([actions, hints, until_dismissed]);
    command
}
