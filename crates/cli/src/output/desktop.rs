//! Shows the alert on stdin as a desktop notification.

use std::collections::HashMap;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xscript_health::alerts::Alert;
use zbus::zvariant::Value;

const TITLE: &str = "xscriptd needs attention";
const ELSEWHERE: &str = "on a machine with no desktop, set `command` under [alerts] in config.toml";

pub fn notify() -> Result<()> {
    let alert: Alert = serde_json::from_reader(std::io::stdin()).context("cannot read the alert")?;
    let body = format!("{}\nFix: {}", alert.what, alert.fix);
    let shown = if cfg!(target_os = "macos") { through_osascript(&body) } else { over_session_bus(&body) };
    shown.with_context(|| format!("cannot show a notification; {ELSEWHERE}"))
}

fn through_osascript(body: &str) -> Result<()> {
    // As arguments, the words are never taken for a script.
    let script =
        ["on run argv", "display notification (item 1 of argv) with title (item 2 of argv)", "end run"];
    let mut command = Command::new("osascript");
    command.args(script.iter().flat_map(|line| ["-e", line])).args([body, TITLE]);
    let status = command.status()?;
    ensure!(status.success(), "osascript failed ({status})");
    Ok(())
}

fn over_session_bus(body: &str) -> Result<()> {
    const SERVICE: &str = "org.freedesktop.Notifications";
    const UNTIL_DISMISSED: i32 = 0;
    // With neither, the library would guess at the bus of a login that this process is no part of.
    let is_in_login =
        ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"].iter().any(|it| std::env::var_os(it).is_some());
    ensure!(is_in_login, "there is no session bus");
    // The body is markup, and a path can hold anything.
    let body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let replaces = 0_u32;
    let actions: &[&str] = &[];
    let hints: HashMap<&str, Value<'_>> = HashMap::new();
    let arguments = ("xscriptd", replaces, "dialog-warning", TITLE, body, actions, hints, UNTIL_DISMISSED);
    let bus = zbus::blocking::Connection::session()?;
    bus.call_method(Some(SERVICE), "/org/freedesktop/Notifications", Some(SERVICE), "Notify", &arguments)?;
    Ok(())
}
