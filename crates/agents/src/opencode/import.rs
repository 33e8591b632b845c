//! Gives a session back through OpenCode's own import, and checks the result: that can succeed and do nothing.

use std::collections::HashSet;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use xscript_process::Exec;

use super::document::Session;
use super::paths::is_outmoded;
use super::readers::Readers;
use super::tables::{Form, Holds};
use crate::{Database, Handover, Stream, Way};

const PATIENCE: Duration = Duration::from_secs(300);

/// Gives sessions back to one root's client.
#[derive(Clone)]
pub struct Importer {
    root: PathBuf,
    program: Option<PathBuf>,
    /// The form that it imports, once it has been asked.
    form: Option<Form>,
}

impl Importer {
    /// `program` is the client, if it is installed.
    pub fn new(root: &Path, program: Option<&Path>) -> Importer {
        Importer { root: root.to_owned(), program: program.map(Path::to_owned), form: None }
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

    /// The sessions that the client would open.
    fn sessions(&self) -> io::Result<Vec<Stream>> {
        let mut listing = Database.list(&self.root);
        if let Some((path, cause)) = listing.unreadable.pop() {
            return Err(io::Error::other(format!("cannot read {}: {cause}", path.display())));
        }
        listing.streams.retain(|stream| !is_outmoded(&stream.relative));
        Ok(listing.streams)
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

/// The keys of the messages and parts that each database has of a session, in `form` or else in its newest.
fn held(sessions: &[Stream], id: &str, form: Form) -> io::Result<Vec<HashSet<String>>> {
    let keys_in = |stream: &Stream| {
        let mut keys = HashSet::new();
        let mut has_form = false;
        Readers::default().visit(stream, |_, rows, _| {
            if !has_form {
                has_form = rows.iter().any(|row| row.table.form == form);
                let said =
                    rows.into_iter().filter(|row| matches!(row.table.holds, Holds::Messages | Holds::Parts));
                keys = said.map(|row| row.head.key).collect();
            }
            Ok(())
        })?;
        Ok(keys)
    };
    sessions.iter().filter(|stream| stream.id == id).map(keys_in).collect()
}

/// The session, its subagents and theirs.
fn family(mut sessions: Vec<Stream>, id: &str) -> Vec<Stream> {
    let mut family: Vec<Stream> = sessions.extract_if(.., |stream| stream.id == id).collect();
    let mut next = 0;
    while let Some(parent) = family.get(next).map(|stream| stream.id.clone()) {
        family.extend(sessions.extract_if(.., |stream| stream.parent.as_ref() == Some(&parent)));
        next += 1;
    }
    family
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

impl Importer {
    /// `None` if the client has every message already. This changes nothing. A subagent must come after its parent.
    pub fn prepare(
        &mut self,
        id: &str,
        stream: &mut dyn BufRead,
        moved_to: Option<&Path>,
    ) -> io::Result<Option<Handover>> {
        let session = Session::read(stream)?;
        let id = id.to_owned();
        let wanted = session.form.max(Form::Version1);
        let keys = session.keys();
        let sessions = self.sessions()?;
        let before = held(&sessions, &id, wanted)?;
        let has_all = before.iter().any(|held| held.is_superset(&keys));
        // An import by version 1 takes the session to the folder that it is run in.
        if has_all && !(moved_to.is_some() && wanted == Form::Version1) {
            return Ok(None);
        }
        let differs = !has_all && before.iter().any(|held| !held.is_empty());
        let program = self.program.clone();
        let installed = program.as_deref().map(|program| self.form(program)).transpose()?;
        let document = session.document(moved_to);
        let Some(program) = program.filter(|_| installed == Some(wanted)) else {
            let way = Way::ByHand { document, advice: advice(wanted, installed).replace("ID", &id) };
            return Ok(Some(Handover { replaces: Vec::new(), differs, deletes: false, way }));
        };
        let folder = moved_to.map_or_else(|| session.folder().into(), Path::to_owned);
        if !folder.is_dir() {
            let folder = folder.display();
            let cause = format!(
                "its project's folder {folder} is not on this machine; say where it is with --cwd or --map"
            );
            return Err(io::Error::other(cause));
        }
        // Version 1 adds the rows that it lacks. Version 2 imports nothing over a session.
        let deletes = wanted == Form::Version2 && !before.is_empty();
        let mut replaces = family(sessions, &id);
        replaces.retain(|stream| deletes || stream.id == id);
        let client = self.clone();
        let run = move || {
            if deletes {
                client.run(&program, &folder, &["session", "delete", "--standalone", &id])?;
            }
            client.import(&program, wanted, &folder, &document)?;
            if held(&client.sessions()?, &id, wanted)?.iter().any(|held| held.is_superset(&keys)) {
                return Ok(());
            }
            Err(io::Error::other(
                "OpenCode's import reported success, but its database lacks the session or some of it; \
                 `restore --to DIR` writes the document",
            ))
        };
        let way = Way::Import { run: Box::new(run), lost: session.losses() };
        Ok(Some(Handover { replaces, differs, deletes, way }))
    }
}
