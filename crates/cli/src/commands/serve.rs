//! `xscriptd serve`

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};
use xscript_query::{Archive, File, Session};
use xscript_web::{Commands, Health, Host, Server, Trouble};

use super::restore::resume;
use super::{handoff, status};
use crate::Outcome;
use crate::access::is_archive_missing;
use crate::context::Context;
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

impl Host for Context {
    fn read(&self, work: &mut dyn FnMut(&Archive) -> Result<()>) -> Result<bool> {
        match Context::read(self, |reader| work(&reader.query)) {
            Err(error) if is_archive_missing(&error) => Ok(false),
            result => result.map(|()| true),
        }
    }

    fn health(&self) -> Result<Health> {
        let report = status::report(self)?;
        let plain = |line: &str| console::strip_ansi_codes(line).into_owned();
        Ok(Health {
            verdict: plain(&status::view::verdict(&report)),
            needs_attention: report.needs_attention,
            facts: status::view::facts(self, &report)
                .iter()
                .map(|(label, fact)| (*label, plain(fact)))
                .collect(),
            troubles: report
                .problems
                .into_iter()
                .map(|it| Trouble { what: it.what, examples: it.examples, fix: it.fix })
                .collect(),
            waiting: report.census.waiting.into_iter().map(|file| file.path).collect(),
            states: report
                .census
                .states
                .into_iter()
                .map(|(key, state)| ((key.agent, key.id), state))
                .collect(),
        })
    }

    fn commands(&self, session: &Session, transcript: &File) -> Commands {
        let own = handoff::program(self)
            .ok()
            .zip(text::shell_word(&session.id).filter(|_| !session.id.starts_with('-')));
        let first_root = self.settings.roots.iter().find(|root| root.agent == session.agent);
        let place = self
            .settings
            .roots_of(&transcript.path)
            .next()
            .or(first_root.map(|root| (root, &*transcript.path)));
        Commands {
            restore: own.as_ref().map(|(program, id)| format!("{program} restore {id}")),
            resume: place.and_then(|(root, path)| {
                resume::command(self, root, path, session, session.folder.as_deref())
            }),
            handoff: own.map(|(program, id)| format!("{} \"$({program} handoff {id})\"", session.agent)),
        }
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
    pub fn run(self, context: Context) -> Result<Outcome> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = self.port.map_or_else(|| bind(USUAL_PORT).or_else(|_| bind(0)), bind);
        let failed = || {
            format!("cannot serve on 127.0.0.1:{}; choose another --port", self.port.unwrap_or(USUAL_PORT))
        };
        let server = listener.and_then(|listener| Server::new(listener, context)).with_context(failed)?;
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
