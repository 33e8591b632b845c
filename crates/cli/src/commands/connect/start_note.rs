//! What the hook prints. It mends nothing and waits for nothing, since a session is waiting for it.

use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;
use xscript_distill::overview::start_note;
use xscript_health::lapse;
use xscript_query::Archive;

use crate::context::{Context, Global};
use crate::filters::project_here;
use crate::output::say;

const MOST_BYTES: usize = 2000;
const LONGEST_WARNING: usize = 300;
/// For a disk that hangs, or an index that has to be built first.
const DEADLINE: Duration = Duration::from_secs(1);

fn note(global: &Global) -> Option<String> {
    let context = Context::resolve(global).ok()?;
    let mut warning = lapse::warning(&context).unwrap_or_default();
    warning.truncate(warning.floor_char_boundary(LONGEST_WARNING));
    if !warning.is_empty() {
        warning = format!("Tell the user that xscriptd needs attention: {warning}\n");
    }
    let of_project = || {
        let archive = Archive::open(&context.settings.archive).ok()?;
        start_note(&archive, &project_here().ok()?, MOST_BYTES - warning.len() - 1).ok()
    };
    let of_project = of_project().unwrap_or_default();
    Some(warning + &of_project)
}

/// `within` names the members of JSON to put it in, if any.
pub fn print(global: &Global, within: &[&str]) {
    let (sender, receiver) = mpsc::channel();
    let global = global.clone();
    _ = std::thread::Builder::new().spawn(move || sender.send(note(&global)));
    if let Some(note) = receiver.recv_timeout(DEADLINE).ok().flatten().filter(|note| !note.is_empty()) {
        let note = note.trim_end();
        let wrapped = within.iter().rfold(json!(note), |inner, name| json!({*name: inner}));
        _ = if within.is_empty() { say!("{note}") } else { say!("{wrapped}") };
    }
}
