//! Writes a conversation out as a document, with its subagents.

mod disarm;
mod html;
mod markdown;
mod scrub;

use std::io::{self, Write};

pub use self::scrub::Scrubbed;
use self::scrub::Scrubber;
use crate::{Body, Conversation, Entry, Error, Outline, Session, Source, Step, Via, printable};

/// The kind of document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The conversation in full, with one line for each tool call.
    Markdown,
    /// One page that loads nothing and runs no script, with tool calls folded.
    Html,
    /// `{session, events}`.
    Json,
}

/// What one format has to write.
trait Document {
    fn begin(&mut self, session: &Session) -> io::Result<()>;
    fn entry(&mut self, entry: &Entry, result: Option<&Entry>) -> io::Result<()>;
    fn begin_subagent(&mut self, source: &Source) -> io::Result<()>;
    fn end_subagent(&mut self) -> io::Result<()>;
    fn end(&mut self) -> io::Result<()>;
}

struct Json<W> {
    output: W,
    has_events: bool,
}

fn json(value: &impl serde::Serialize) -> io::Result<String> {
    Ok(printable::json(&serde_json::to_string(value)?).into_owned())
}

impl<W: Write> Document for Json<W> {
    fn begin(&mut self, session: &Session) -> io::Result<()> {
        write!(self.output, "{{\"session\":{},\n\"events\":[", json(session)?)
    }

    fn entry(&mut self, entry: &Entry, _result: Option<&Entry>) -> io::Result<()> {
        let comma = if std::mem::replace(&mut self.has_events, true) { "," } else { "" };
        write!(self.output, "{comma}\n{}", json(entry)?)
    }

    fn begin_subagent(&mut self, _source: &Source) -> io::Result<()> {
        Ok(())
    }

    fn end_subagent(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn end(&mut self) -> io::Result<()> {
        writeln!(self.output, "\n]}}")
    }
}

/// Who speaks, and how.
pub(crate) fn speaker(entry: &Entry) -> &'static str {
    match entry.event.body {
        Body::Human { via: Via::Queued, .. } => "Human, mid-turn",
        Body::Human { via: Via::Answer, .. } => "Human, answering",
        Body::Human { via: Via::Refusal, .. } => "Human, refusing",
        Body::Human { .. } => "Human",
        _ => "Assistant",
    }
}

/// The time, and what else sets a turn apart.
pub(crate) fn remarks(entry: &Entry) -> Vec<String> {
    let time = entry.event.time.map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string());
    let marks = [(entry.abandoned, "abandoned branch"), (entry.event.inherited, "inherited")];
    time.into_iter()
        .chain(marks.iter().filter(|(applies, _)| *applies).map(|(_, mark)| (*mark).to_owned()))
        .collect()
}

fn facts(session: &Session) -> Vec<(&'static str, String)> {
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
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

impl Conversation<'_> {
    /// Writes the conversation. Transcript text is escaped, so it cannot become markup that loads or runs anything.
    pub fn export(&self, format: Format, output: impl Write) -> Result<(), Error> {
        self.write(format, output, None)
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
        })?;
        self.write(format, output, Some(&mut scrubber))?;
        Ok(scrubber.report())
    }

    fn write(
        &self,
        format: Format,
        output: impl Write,
        mut scrubber: Option<&mut Scrubber>,
    ) -> Result<(), Error> {
        let (mut output, outline) = (io::BufWriter::new(output), Outline::default().with_subagents());
        let (mut document, outline): (Box<dyn Document>, _) = match format {
            Format::Markdown => (Box::new(markdown::Markdown::new(&mut output)), outline),
            Format::Html => (Box::new(html::Page::new(&mut output)), outline),
            Format::Json => (Box::new(Json { output: &mut output, has_events: false }), outline.unpaired()),
        };
        let mut session = self.session().clone();
        scrubber.iter_mut().for_each(|scrubber| scrubber.session(&mut session));
        document.begin(&session).map_err(Error::Output)?;
        self.outline(&outline, &mut |step| {
            match step {
                Step::Entry { mut entry, mut result } => {
                    if let Some(scrubber) = &mut scrubber {
                        [&mut entry]
                            .into_iter()
                            .chain(result.as_deref_mut())
                            .for_each(|entry| scrubber.entry(entry));
                    }
                    document.entry(&entry, result.as_deref())
                }
                Step::Subagent(source) => document.begin_subagent(&source),
                Step::SubagentEnd => document.end_subagent(),
            }
            .map_err(Error::Output)
        })?;
        document.end().map_err(Error::Output)?;
        drop(document);
        output.flush().map_err(Error::Output)
    }
}
