//! What the index knows of one file of a session: its own figures, the person's turns, and its exchanges.

use std::collections::BTreeSet;

use xscript_agents::{Summary, unwrapped};
use xscript_index::{Kind, Label, PassageId};

use crate::{Conversation, Error, Session};

/// In characters.
const LONGEST_OPENING: usize = 90;

/// Where the person spoke.
#[derive(Clone, Debug)]
pub struct Turn {
    /// The physical line.
    pub line: u64,
    /// The first words, on one line.
    pub opening: String,
}

impl Conversation<'_> {
    fn own_summary(&self) -> Option<Summary> {
        self.archive?.index.summary(self.extent_of(self.source())?.0).ok()
    }

    /// The session, with the title and the figures of the subagent or the earlier version that was opened.
    #[doc(hidden)]
    pub fn as_opened(&self) -> Session {
        let session = self.session().clone();
        let is_whole = self.source().part.is_none() && self.source().version.is_none();
        let Some(own) = (!is_whole).then(|| self.own_summary()).flatten() else { return session };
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
        Ok(parser.map_or(1, |parser| parser.line().saturating_sub(1).max(1)))
    }

    fn prose(&self) -> Result<Vec<(PassageId, Label)>, Error> {
        let Some((archive, (version, _))) = self.archive.zip(self.extent_of(self.source())) else {
            return Ok(Vec::new());
        };
        let mut labels = archive.index.all_labels(version)?;
        labels.retain(|(_, label)| label.kind.is_prose());
        Ok(labels)
    }

    /// The person's turns in its own file. The transcript is not read.
    #[doc(hidden)]
    pub fn turns(&self) -> Result<Vec<Turn>, Error> {
        let Some(archive) = self.archive else { return Ok(Vec::new()) };
        let mut labels = self.prose()?;
        labels.retain(|(_, label)| label.kind == Kind::Human);
        labels.dedup_by_key(|(_, label)| label.line);
        let mut turns = Vec::new();
        for block in labels.chunk_by(|(one, _), (next, _)| one.block == next.block) {
            let texts = archive.index.texts(block[0].0.block)?;
            for (id, label) in block {
                let text = self.secrets.apply(texts.get(id.index).map_or("", String::as_str));
                let subject = Some(unwrapped(&text)).filter(|subject| !subject.is_empty()).unwrap_or(&text);
                let words = subject.split_whitespace().flat_map(|word| word.chars().chain([' ']));
                turns.push(Turn { line: label.line, opening: words.take(LONGEST_OPENING).collect() });
            }
        }
        Ok(turns)
    }

    /// These lines, with the other half of their exchange if they have only one.
    #[doc(hidden)]
    pub fn exchange_around(&self, lines: &[u64]) -> Result<BTreeSet<u64>, Error> {
        let prose: Vec<Label> = self.prose()?.into_iter().map(|(_, label)| label).collect();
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
