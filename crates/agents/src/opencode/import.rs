//! Gives a session back through OpenCode's own import, and checks the result: that can succeed and do nothing.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use xscript_process::Exec;

use super::capture::{Readers, Rows};
use super::document::Session;
use super::files::stream_path;
use super::tables::{Form, Holds};
use crate::{Database, Importer, PutBack, Returned};

const PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Client {
    root: PathBuf,
    program: Option<PathBuf>,
    /// The form that it imports, once it has been asked.
    form: Option<Form>,
}

impl Client {
    pub(super) fn new(root: &Path, program: Option<&Path>) -> Client {
        Client { root: root.to_owned(), program: program.map(Path::to_owned), form: None }
    }

    fn run(&self, program: &Path, folder: &Path, arguments: &[&str]) -> io::Result<String> {
        let mut command = Exec::cmd(program).args(arguments).cwd(folder).env("PWD", folder);
        if self.root.is_file() {
            command = command.env("OPENCODE_DB", &self.root);
        } else if let Some(data_home) = self.root.parent().filter(|_| self.root.ends_with("opencode")) {
            command = command.env("XDG_DATA_HOME", data_home);
        }
        let finished = xscript_process::run(command, "", PATIENCE).map_err(io::Error::other)?;
        if finished.status.success() {
            return Ok(finished.stdout);
        }
        let lines = finished.stderr.lines().chain(finished.stdout.lines());
        let said: Vec<&str> = lines.map(str::trim).filter(|line| !line.is_empty()).take(3).collect();
        Err(io::Error::other(format!("`opencode {}` failed: {}", arguments.join(" "), said.join(" "))))
    }

    fn form(&mut self, program: &Path) -> io::Result<Form> {
        if let Some(form) = self.form {
            return Ok(form);
        }
        let version = self.run(program, Path::new("/"), &["--version"])?;
        let is_first = version.trim_start_matches(|it: char| !it.is_ascii_digit()).starts_with("1.");
        Ok(*self.form.insert(if is_first { Form::Version1 } else { Form::Version2 }))
    }

    /// The messages of the session that the client would open, if it has one.
    fn held(&self, id: &str) -> io::Result<Option<HashSet<String>>> {
        let mut listing = Rows.list(&self.root);
        let Some(stream) = listing.streams.iter().find(|it| it.relative == stream_path(id, false)) else {
            let unreadable = |(path, cause): (PathBuf, io::Error)| {
                io::Error::other(format!("cannot read {}: {cause}", path.display()))
            };
            return listing.unreadable.pop().map(unreadable).map_or(Ok(None), Err);
        };
        let mut held = HashSet::new();
        Readers::default().visit(stream, |_, rows| {
            if rows[0].table.form != Form::Files || stream.holders.len() == 1 {
                held.extend(
                    rows.into_iter().filter(|row| row.table.holds == Holds::Messages).map(|row| row.head.key),
                );
            }
            Ok(())
        })?;
        Ok(Some(held))
    }

    fn import(&self, program: &Path, form: Form, folder: &Path, document: &[u8]) -> io::Result<()> {
        let mut file = tempfile::Builder::new().prefix("xscriptd-").suffix(".json").tempfile()?;
        file.write_all(document)?;
        let path = file.path().to_string_lossy();
        // Without `--standalone`, version 2 leaves a server running.
        let command: &[&str] =
            if form == Form::Version2 { &["session", "import", "--standalone"] } else { &["import"] };
        self.run(program, folder, &[command, &[&path]].concat()).map(drop)
    }
}

fn advice(wanted: Form, installed: Option<Form>) -> &'static str {
    match (wanted, installed) {
        (Form::Version2, None) => {
            "`opencode` is not on PATH. In the project's folder, with OpenCode 2, run `opencode session import FILE`. \
             Do not resume the session first, which would block the import"
        }
        (Form::Version2, Some(_)) => {
            "OpenCode 1 cannot read a session of OpenCode 2. Install that (npm: @opencode/cli), and restore again"
        }
        (_, None) => {
            "`opencode` is not on PATH. In the project's folder, with OpenCode 1, run `opencode import FILE`"
        }
        (_, Some(_)) => {
            "OpenCode 2 cannot import a session of OpenCode 1. In the project's folder, with OPENCODE_DB naming a \
             new file, run `npx opencode-ai import FILE` and then `opencode session export --standalone ID`, again \
             if the session is not yet migrated. Without that variable, give what it printed to `opencode session import`"
        }
    }
}

impl Importer for Client {
    fn put_back(&mut self, request: PutBack<'_>) -> io::Result<Returned> {
        let session = Session::read(request.stream)?;
        let wanted = session.form.max(Form::Version1);
        let has_all = |held: &HashSet<String>| session.message_ids().all(|id| held.contains(id));
        let held = self.held(request.id)?;
        // An import by version 1 takes the session to the folder that it is run in.
        let is_moving = request.moved_to.is_some() && wanted == Form::Version1;
        match &held {
            Some(held) if has_all(held) && !is_moving => return Ok(Returned::There),
            Some(held) if !has_all(held) && !held.is_empty() && !request.force => {
                return Ok(Returned::Differs);
            }
            _ => {}
        }
        let program = self.program.clone();
        let installed = program.as_deref().map(|program| self.form(program)).transpose()?;
        let document = session.document(request.moved_to);
        let Some(program) = program.filter(|_| installed == Some(wanted)) else {
            return Ok(Returned::ByHand {
                document,
                advice: advice(wanted, installed).replace("ID", request.id),
            });
        };
        let folder = request.moved_to.map_or_else(|| session.folder().into(), Path::to_owned);
        if !folder.is_dir() {
            let folder = folder.display();
            let cause = format!(
                "its project's folder {folder} is not on this machine; say where it is with --cwd or --map"
            );
            return Err(io::Error::other(cause));
        }
        if !request.dry_run {
            if held.is_some() && wanted == Form::Version2 {
                self.run(&program, &folder, &["session", "delete", "--standalone", request.id])?;
            }
            self.import(&program, wanted, &folder, &document)?;
            if !self.held(request.id)?.as_ref().is_some_and(has_all) {
                let cause = "OpenCode's import reported success, but its database lacks the session or some of it; \
                             `restore --to DIR` writes the document";
                return Err(io::Error::other(cause));
            }
        }
        Ok(Returned::Imported { replaced: held.is_some(), lost: session.losses() })
    }
}
