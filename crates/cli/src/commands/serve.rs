use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};
use xscript_health::summary::Summary;
use xscript_ledger::{Author, Closing, NoteId};
use xscript_notetaker::{Correction, add_note, correct};
use xscript_query::{Archive, File, Filter, Session};
use xscript_web::{Commands, Host, Noting, Server};

use super::note::latest_of;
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

impl Host for Machine {
    fn read(&self, work: &mut dyn FnMut(&Archive) -> Result<()>) -> Result<bool> {
        match Context::resolve(&self.0)?.read(|reader| work(&reader.query)) {
            Err(error) if is_archive_missing(&error) => Ok(false),
            result => result.map(|()| true),
        }
    }

    fn health(&self) -> Result<Summary> {
        let context = Context::resolve(&self.0)?;
        Ok(Summary::of(&context, status::report(&context)?))
    }

    fn is_writable(&self) -> Result<bool> {
        let archive = Context::resolve(&self.0)?.settings.archive.clone();
        let folders = [archive.join("store"), archive];
        Ok(folders.iter().all(|folder| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()))
    }

    fn note(&self, project: &str, noting: &Noting) -> Result<NoteId> {
        let (context, by) = (&Context::resolve(&self.0)?, &Author::Person);
        let place = |archive: &Archive| {
            let mut sessions = archive.sessions(&Filter::default())?;
            sessions.retain(|session| session.project_name() == project);
            latest_of(archive, sessions)
        };
        let (id, correction) = match noting {
            Noting::Add { kind, text } => return add_note(context, by, *kind, text, place),
            Noting::Done { id } => (id, Correction::Close(Closing::Done)),
            Noting::Drop { id } => (id, Correction::Close(Closing::Dropped)),
            Noting::Undo { id } => (id, Correction::Undo),
            Noting::Reopen { id } => (id, Correction::Reopen),
        };
        Ok(correct(context, by, id, correction)?.id)
    }

    fn commands(&self, session: &Session, transcript: &File) -> Result<Commands> {
        let context = Context::resolve(&self.0)?;
        let id = if session.id.starts_with('-') { None } else { text::shell_word(&session.id) };
        let program = context.program();
        let first_root = context.settings.roots.iter().find(|root| root.agent == session.agent);
        let place = context.settings.roots_of(&transcript.path).next();
        let place = place.or(first_root.map(|root| (root, &*transcript.path)));
        let flag = session.agent.description().prompt_flag.map_or(String::new(), |flag| format!(" {flag}"));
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
            note!(
                "Anyone on this machine who has that address can read your transcripts and change notes. Ctrl-C stops it."
            );
        }
        if !self.no_open {
            open_browser(&server.one_time_address());
        }
        server.run().with_context(failed)?;
        Ok(Outcome::Done)
    }
}
