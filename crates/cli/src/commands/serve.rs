//! `xscriptd serve`

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};
use xscript_health::report::Report;
use xscript_query::{Archive, File, Session};
use xscript_web::{Commands, Fact, Health, Host, Server, Tone, Trouble};

use super::restore::resume;
use super::status;
use crate::Outcome;
use crate::access::is_archive_missing;
use crate::context::{Context, Global};
use crate::output::{note, say, text};

/// The same port each time keeps saved links working.
const USUAL_PORT: u16 = 7717;

#[derive(Debug, clap::Args)]
pub struct Serve {
    /// The port on 127.0.0.1; 0 takes any that is free [default: 7717, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
}

/// Resolves the settings for each page, since `config.toml` may change while the server runs.
struct Machine(Global);

fn tone_of(report: &Report) -> Tone {
    let is_watched = report.daemon.running;
    match report.needs_attention {
        true => Tone::Alarm,
        false if !is_watched || report.shrunk > 0 || report.pending_files > 0 => Tone::Caution,
        false => Tone::Safe,
    }
}

impl Host for Machine {
    fn read(&self, work: &mut dyn FnMut(&Archive) -> Result<()>) -> Result<bool> {
        match Context::resolve(&self.0)?.read(|reader| work(&reader.query)) {
            Err(error) if is_archive_missing(&error) => Ok(false),
            result => result.map(|()| true),
        }
    }

    fn health(&self) -> Result<Health> {
        let context = Context::resolve(&self.0)?;
        let report = status::report(&context)?;
        let plain = |line: &str| console::strip_ansi_codes(line).trim().to_owned();
        let facts = status::view::facts(&context, &report).into_iter();
        let root = |[agent, folder, sessions, remarks]: [String; 4]| {
            let about: Vec<String> =
                [sessions, remarks].iter().map(|it| plain(it)).filter(|it| !it.is_empty()).collect();
            Fact { label: plain(&agent), text: format!("{folder}: {}", about.join(", ")) }
        };
        Ok(Health {
            verdict: plain(&status::view::verdict(&report)),
            tone: tone_of(&report),
            install: (report.daemon.service.is_none() && !report.daemon.running)
                .then(|| format!("{} install", context.program())),
            facts: facts.map(|(label, fact)| Fact { label: label.into(), text: plain(&fact) }).collect(),
            roots: status::view::root_cells(&context, &report).into_iter().map(root).collect(),
            troubles: report
                .problems
                .into_iter()
                .map(|it| Trouble { kind: it.kind, what: it.what, examples: it.examples, fix: it.fix })
                .collect(),
            waiting: report
                .census
                .waiting
                .into_iter()
                .map(|file| (file.session.agent, file.session.id))
                .collect(),
            states: report
                .census
                .states
                .into_iter()
                .map(|(key, state)| ((key.agent, key.id), state))
                .collect(),
        })
    }

    fn commands(&self, session: &Session, transcript: &File) -> Result<Commands> {
        let context = Context::resolve(&self.0)?;
        let id = text::shell_word(&session.id).filter(|_| !session.id.starts_with('-'));
        let program = context.program();
        let first_root = context.settings.roots.iter().find(|root| root.agent == session.agent);
        let place = context.settings.roots_of(&transcript.path).next();
        let place = place.or(first_root.map(|root| (root, &*transcript.path)));
        let flag = session.agent.layout().prompt_flag().map_or(String::new(), |flag| format!(" {flag}"));
        let client = session.agent.description().program;
        Ok(Commands {
            restore: id.as_ref().map(|id| format!("{program} restore {id}")),
            resume: place.and_then(|(root, path)| {
                resume::command(&context, root, path, session, session.folder.as_deref())
            }),
            handoff: id.map(|id| format!("{client}{flag} \"$({program} handoff {id})\"")),
        })
    }
}

fn open_browser(address: &str) {
    let mut opener = Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    match opener.arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Ok(mut opener) => _ = std::thread::Builder::new().spawn(move || opener.wait()),
        Err(cause) => note!("Cannot open a browser: {cause}."),
    }
}

impl Serve {
    pub fn run(self, global: &Global) -> Result<Outcome> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = self.port.map_or_else(|| bind(USUAL_PORT).or_else(|_| bind(0)), bind);
        let failed = || {
            format!("cannot serve on 127.0.0.1:{}; choose another --port", self.port.unwrap_or(USUAL_PORT))
        };
        let server = listener
            .and_then(|listener| Server::new(listener, Machine(global.clone())))
            .with_context(failed)?;
        say!("{}", server.address())?;
        if io::stderr().is_terminal() {
            note!("Anyone on this machine who has that address can read your transcripts. Ctrl-C stops it.");
        }
        if !self.no_open {
            open_browser(&server.one_time_address());
        }
        server.run().with_context(failed)?;
        Ok(Outcome::Done)
    }
}
