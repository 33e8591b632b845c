//! Writes a conversation out as a document, with its subagents.

use std::io::{self, Write};

use serde::Serialize;
use xscript_render::{Document, Heading, Item, Markdown, Page};
use xscript_text::printable;

use crate::notes::{Notes, Origins};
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
    /// `{session, brief, events}`.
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

impl Claims {
    fn of(notes: &Notes, mut scrubber: Option<&mut Scrubber>) -> Option<Claims> {
        let read = notes.readings.first()?;
        let mut claims = Vec::new();
        for note in notes.notes.iter().filter(|note| note.by.is_model() && note.holds()) {
            let mut claim = format!("{}: {} [{}]", note.kind.heading(), note.text, note.citation);
            scrubber.iter_mut().for_each(|scrubber| scrubber.string(&mut claim));
            claims.push(claim);
        }
        Some(Claims { model: read.model.clone(), stale: read.is_stale, claims })
    }

    fn titled(&self) -> (String, Vec<String>) {
        let state = if self.stale { ", of the session as it was earlier" } else { "" };
        (format!("Brief by the model {}{state}", self.model), self.claims.clone())
    }
}

fn heading(session: &Session, source: &Source, brief: Option<&Claims>) -> Heading {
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
        brief: brief.map(Claims::titled),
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
        let brief = Claims::of(&self.notes(Origins::Ledger, &[])?, scrubber.as_deref_mut());
        let mut output = io::BufWriter::new(output);
        let heading = heading(&session, self.source(), brief.as_ref());
        match format {
            Format::Markdown => self.write_document(&heading, Markdown::new(&mut output), scrubber),
            Format::Html => self.write_document(&heading, Page::new(&mut output), scrubber),
            Format::Json => self.write_json(&session, brief, &mut output, scrubber),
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
        self.write_steps(Outline::default(), scrubber, |step| match step {
            Step::Entry { entry, result } => {
                document.item(&Item::from(&entry), result.as_deref().map(Item::from).as_ref())
            }
            Step::Subagent(source) => document.begin_subagent(source.name()),
            Step::SubagentEnd => document.end_subagent(),
        })?;
        document.end().map_err(Error::Output)
    }

    fn write_json(
        &self,
        session: &Session,
        brief: Option<Claims>,
        mut output: impl Write,
        scrubber: Option<&mut Scrubber>,
    ) -> Result<(), Error> {
        let session = json(session).map_err(Error::Output)?;
        let brief = json(&brief).map_err(Error::Output)?;
        write!(output, "{{\"session\":{session},\n\"brief\":{brief},\n\"events\":[")
            .map_err(Error::Output)?;
        let mut comma = "";
        self.write_steps(Outline::default().unpaired(), scrubber, |step| {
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
        mut write: impl FnMut(Step) -> io::Result<()>,
    ) -> Result<(), Error> {
        self.outline(&outline.with_subagents(), &mut |mut step| {
            if let (Some(scrubber), Step::Entry { entry, result }) = (&mut scrubber, &mut step) {
                scrubber.entry(entry);
                result.iter_mut().for_each(|result| scrubber.entry(result));
            }
            write(step).map_err(Error::Output)
        })
    }
}
