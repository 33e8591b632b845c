//! What the index knows of one file of a session: its own figures, the person's turns, and its exchanges.

use std::collections::BTreeSet;

use xscript_agents::{Summary, unwrapped};
use xscript_index::{Kind, Label, PassageId};

use crate::{Archive, Conversation, Error, Session, Source};

/// In characters.
const LONGEST_OPENING: usize = 90;

/// Where the person spoke.
#[derive(Clone, Debug)]
pub struct Turn {
    /// The file that it is in, pinned.
    pub source: Source,
    /// The physical line.
    pub line: u64,
    /// The first words, on one line.
    pub opening: String,
}

impl Archive {
    /// The title of a transcript, or else its name. For a subagent that is what it was told to do.
    #[doc(hidden)]
    pub fn title_of(&self, source: &Source) -> String {
        let title = self.conversation(source).ok().and_then(|it| it.as_opened().title);
        title.unwrap_or_else(|| source.name().into())
    }
}

impl Conversation<'_> {
    fn summary_of(&self, file: &Source) -> Option<Summary> {
        self.archive?.index.summary(self.extent_of(file)?.0).ok()
    }

    /// The session, with the title and the figures of the subagent or the earlier version that was opened.
    #[doc(hidden)]
    pub fn as_opened(&self) -> Session {
        let session = self.session().clone();
        let is_whole = self.source().part.is_none() && self.source().version.is_none();
        let Some(own) = (!is_whole).then(|| self.summary_of(self.source())).flatten() else { return session };
        let started = own.started.unwrap_or(session.started);
        Session {
            title: own.given_title.or(own.title),
            title_by: None,
            started,
            updated: own.last_turn.unwrap_or(started),
            models: own.models,
            human_turns: own.human_turns,
            assistant_turns: own.assistant_turns,
            tool_calls: own.tool_calls,
            files: 1,
            bytes: self.extent_of(self.source()).map_or(0, |(_, bytes)| bytes),
            ..session
        }
        .masked(self.secrets)
    }

    /// The number of the last line that has been indexed.
    #[doc(hidden)]
    pub fn last_line(&self) -> Result<u64, Error> {
        let Some((archive, (version, _))) = self.archive.zip(self.extent_of(self.source())) else {
            return Ok(1);
        };
        let parser = archive.index.parser(version)?;
        Ok(parser.map_or(1, |parser| parser.lines_read().max(1)))
    }

    fn prose(&self, file: &Source) -> Result<Vec<(PassageId, Label)>, Error> {
        let Some((archive, (version, _))) = self.archive.zip(self.extent_of(file)) else {
            return Ok(Vec::new());
        };
        let mut labels = archive.index.all_labels(version)?;
        labels.retain(|(_, label)| label.kind.is_prose());
        Ok(labels)
    }

    /// The person's turns, without those inherited from a parent. The transcript is not read.
    #[doc(hidden)]
    pub fn turns(&self) -> Result<Vec<Turn>, Error> {
        let mut turns = Vec::new();
        let earlier = self.earlier_sources().filter(|it| it.session == self.source().session);
        for file in earlier.chain([self.source()]) {
            turns.extend(self.turns_in(file)?);
        }
        Ok(turns)
    }

    fn turns_in(&self, file: &Source) -> Result<Vec<Turn>, Error> {
        let Some((archive, summary)) = self.archive.zip(self.summary_of(file)) else { return Ok(Vec::new()) };
        let mut labels = self.prose(file)?;
        labels.retain(|(_, label)| label.kind == Kind::Human);
        // Copies of a parent's turns come first, and the summary does not count them.
        labels.drain(..labels.len().saturating_sub(summary.human_turns as usize));
        labels.dedup_by_key(|(_, label)| label.line);
        let source = archive.pinned(file)?;
        let mut turns = Vec::new();
        for block in labels.chunk_by(|(one, _), (next, _)| one.block == next.block) {
            let texts = archive.index.texts(block[0].0.block)?;
            for (id, label) in block {
                let text = self.secrets.apply(texts.get(id.index).map_or("", String::as_str));
                let subject = Some(unwrapped(&text)).filter(|subject| !subject.is_empty()).unwrap_or(&text);
                let words = subject.split_whitespace().flat_map(|word| word.chars().chain([' ']));
                let opening = words.take(LONGEST_OPENING).collect();
                turns.push(Turn { source: source.clone(), line: label.line, opening });
            }
        }
        Ok(turns)
    }

    /// These lines, with the other half of their exchange if they have only one.
    #[doc(hidden)]
    pub fn exchange_around(&self, lines: &[u64]) -> Result<BTreeSet<u64>, Error> {
        let prose: Vec<Label> = self.prose(self.source())?.into_iter().map(|(_, label)| label).collect();
        let mut all: BTreeSet<u64> = lines.iter().copied().collect();
        let (Some(&first), Some(&last)) = (all.first(), all.last()) else { return Ok(all) };
        let is_typed = |label: &&Label| label.kind == Kind::Human;
        let typed = prose.iter().filter(is_typed).filter(|label| all.contains(&label.line)).count();
        let mut before = prose.iter().filter(|label| label.line < first).rev();
        let other_half = match typed {
            0 => before.find(is_typed),
            _ if typed < all.len() => None,
            _ => before.next().or(prose.iter().find(|label| label.line > last)),
        };
        all.extend(other_half.map(|label| label.line));
        Ok(all)
    }
}
