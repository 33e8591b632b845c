//! Writes a conversation out as a document, with its subagents.

use std::io::{self, Write};

use serde::Serialize;
use xscript_render::{Document, Heading, Item, Markdown, NoteList, Page};
use xscript_text::printable;

use crate::notes::{Note, Notes, Origins, RECORDED};
use crate::scrub::{Scrubbed, Scrubber};
use crate::{Body, Conversation, Error, Outline, Session, Source, Step};

/// The kind of document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The conversation in full, with one line for each tool call.
    Markdown,
    /// One page that loads nothing and runs no script, with tool calls folded.
    Html,
    /// `{session, brief, notes, events}`.
    Json,
}

fn json(value: &impl serde::Serialize) -> io::Result<String> {
    Ok(printable::json(&serde_json::to_string(value)?))
}

/// A model's notes that hold.
#[derive(Serialize)]
struct Claims {
    model: String,
    stale: bool,
    claims: Vec<String>,
}

/// Those of the notes that hold and are wanted, each with its citation.
fn told(
    notes: &Notes,
    scrubber: &mut Option<&mut Scrubber>,
    is_wanted: impl Fn(&Note) -> bool,
) -> Vec<String> {
    let mut lines = Vec::new();
    for note in notes.notes.iter().filter(|note| note.holds() && !note.is_covered && is_wanted(note)) {
        let kind = if note.form.is_none() { format!("{}: ", note.kind.heading()) } else { String::new() };
        let mut line = format!("{kind}{} [{}]", note.signed_text(), note.citation);
        scrubber.iter_mut().for_each(|scrubber| scrubber.string(&mut line));
        lines.push(line);
    }
    lines
}

fn note_lists(notes: &Notes, brief: Option<&Claims>, scrubber: &mut Option<&mut Scrubber>) -> Vec<NoteList> {
    let mut lists = Vec::new();
    if let Some(Claims { model, stale, claims }) = brief {
        let state = if *stale { ", of the session as it was earlier" } else { "" };
        lists.push(NoteList { heading: format!("Notes by the model {model}{state}"), lines: claims.clone() });
    }
    let lines = told(notes, scrubber, |note| note.form.is_none() && !note.by.is_model());
    lists.push(NoteList { heading: "Notes added later".into(), lines });
    for (heading, forms) in RECORDED {
        let lines = told(notes, scrubber, |note| note.form.is_some_and(|form| forms.contains(&form)));
        lists.push(NoteList { heading: heading.into(), lines });
    }
    lists.retain(|list| !list.lines.is_empty());
    lists
}

fn heading(session: &Session, source: &Source, notes: Vec<NoteList>) -> Heading {
    let time = |time: jiff::Timestamp| time.strftime("%Y-%m-%d %H:%M").to_string();
    let facts = [
        (
            "Agent",
            Some(format!("{} {}", session.agent, session.client_version.as_deref().unwrap_or_default())),
        ),
        ("Project", session.cwd.clone()),
        ("Branch", session.branch.clone()),
        ("Models", Some(session.models.join(", ")).filter(|models| !models.is_empty())),
        ("Time", Some(format!("{} to {} UTC", time(session.started), time(session.updated)))),
        ("Session", Some(session.id.clone())),
        ("File", source.part.clone()),
        ("Version", source.version.map(|number| number.to_string())),
    ];
    Heading {
        id: session.id.clone(),
        notes,
        title: session.title.clone().unwrap_or("Untitled session".into()),
        facts: facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
    }
}

impl Conversation<'_> {
    /// Writes the conversation. Transcript text is escaped, so it cannot become markup that loads or runs anything.
    pub fn export(&self, format: Format, output: impl Write) -> Result<(), Error> {
        self.write(format, output, None)
    }

    #[doc(hidden)]
    pub fn teach(&self, scrubber: &mut Scrubber) -> Result<(), Error> {
        // A name may be used before the first path that shows it to be one.
        self.session().cwd.iter().chain([&self.session().id]).for_each(|path| scrubber.learn(path));
        self.outline(&Outline::default().with_subagents().unpaired(), &mut |step| {
            if let Step::Entry { entry, .. } = step {
                scrubber.learn(&entry.text());
                if let Body::ToolCall(call) = &entry.event.body {
                    scrubber.learn(&call.input);
                }
            }
            Ok::<_, Error>(())
        })
    }

    /// As [`Conversation::export`], without home paths, user names and e-mail addresses. The user names are
    /// those in the home paths found, and `users`.
    pub fn export_scrubbed(
        &self,
        format: Format,
        output: impl Write,
        users: &[&str],
    ) -> Result<Scrubbed, Error> {
        let mut scrubber = Scrubber::new(users);
        self.teach(&mut scrubber)?;
        self.write(format, output, Some(&mut scrubber))?;
        Ok(scrubber.report())
    }

    fn write(
        &self,
        format: Format,
        output: impl Write,
        mut scrubber: Option<&mut Scrubber>,
    ) -> Result<(), Error> {
        let mut session = self.as_opened().with_masked_folders(self.secrets);
        if let Some(scrubber) = &mut scrubber {
            scrubber.session(&mut session);
        }
        let notes = self.notes(Origins::LedgerAndRules, &[])?;
        let brief = notes.readings.first().map(|read| Claims {
            model: read.model.clone(),
            stale: read.is_stale,
            claims: told(&notes, &mut scrubber, |note| note.by.is_model()),
        });
        let heading = heading(&session, self.source(), note_lists(&notes, brief.as_ref(), &mut scrubber));
        let mut output = io::BufWriter::new(output);
        match format {
            Format::Markdown => self.write_document(&heading, Markdown::new(&mut output), scrubber),
            Format::Html => self.write_document(&heading, Page::new(&mut output), scrubber),
            Format::Json => self.write_json(&session, brief, &heading.notes, &mut output, scrubber),
        }?;
        output.flush().map_err(Error::Output)
    }

    fn write_document(
        &self,
        heading: &Heading,
        mut document: impl Document,
        scrubber: Option<&mut Scrubber>,
    ) -> Result<(), Error> {
        document.begin(heading).map_err(Error::Output)?;
        self.write_steps(Outline::default(), scrubber, |step, scrubber| match step {
            Step::Entry { entry, result } => {
                document.item(&Item::from(&entry), result.as_deref().map(Item::from).as_ref())
            }
            Step::Subagent(source) => {
                let mut task = self.archive.map(|archive| archive.title_of(&source)).unwrap_or_default();
                scrubber.into_iter().for_each(|scrubber| scrubber.string(&mut task));
                document.begin_subagent(&task)
            }
            Step::SubagentEnd => document.end_subagent(),
        })?;
        document.end().map_err(Error::Output)
    }

    fn write_json(
        &self,
        session: &Session,
        brief: Option<Claims>,
        notes: &[NoteList],
        mut output: impl Write,
        scrubber: Option<&mut Scrubber>,
    ) -> Result<(), Error> {
        let session = json(session).map_err(Error::Output)?;
        let brief = json(&brief).map_err(Error::Output)?;
        let notes = json(&notes).map_err(Error::Output)?;
        write!(output, "{{\"session\":{session},\n\"brief\":{brief},\n\"notes\":{notes},\n\"events\":[")
            .map_err(Error::Output)?;
        let mut comma = "";
        self.write_steps(Outline::default().unpaired(), scrubber, |step, _| {
            if let Step::Entry { entry, .. } = step {
                write!(output, "{comma}\n{}", json(&entry)?)?;
                comma = ",";
            }
            Ok(())
        })?;
        writeln!(output, "\n]}}").map_err(Error::Output)
    }

    fn write_steps(
        &self,
        outline: Outline,
        mut scrubber: Option<&mut Scrubber>,
        mut write: impl FnMut(Step, Option<&mut Scrubber>) -> io::Result<()>,
    ) -> Result<(), Error> {
        self.outline(&outline.with_subagents(), &mut |mut step| {
            if let (Some(scrubber), Step::Entry { entry, result }) = (&mut scrubber, &mut step) {
                scrubber.entry(entry);
                result.iter_mut().for_each(|result| scrubber.entry(result));
            }
            write(step, scrubber.as_deref_mut()).map_err(Error::Output)
        })
    }
}
