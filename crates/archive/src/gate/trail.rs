//! Where a transcript has been, as its records say.

use std::io::{self, BufRead};

use xscript_agents::{Agent, Detail, Parser, Relation};
use xscript_index::projects::Workplace;
use xscript_store::Millis;

use super::excluded::Excluded;

/// The first line that was written in a folder.
#[derive(Clone, Debug)]
struct Entrance {
    offset: u64,
    folder: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Trail {
    pub(super) workplace: Option<Workplace>,
    pub(super) began: Option<Millis>,
    /// The session that started it as a subagent.
    pub(super) parent: Option<String>,
    entrances: Vec<Entrance>,
    /// How far it has been read. A record can name its folder after its text, so half of one does not count.
    pub(crate) end: u64,
}

impl Trail {
    pub(crate) fn starting_at(offset: u64) -> Trail {
        Trail { end: offset, ..Trail::default() }
    }

    /// Reads on from its end, until it has seen enough.
    pub(crate) fn follow(
        &mut self,
        agent: Agent,
        mut input: impl BufRead,
        is_enough: impl Fn(&Trail) -> bool,
    ) -> io::Result<()> {
        let start = self.end;
        let mut parser = Parser::new(agent).with_detail(Detail::Conversation);
        let mut is_done = is_enough(self);
        while !is_done {
            let offset = parser.offset();
            parser.feed(&mut input, offset + 1, &mut drop)?;
            self.end = start + parser.offset();
            is_done = parser.offset() == offset;
            for folder in parser.take_folders() {
                if self.entrances.iter().all(|known| known.folder != folder) {
                    self.note_beginning(&parser, &folder);
                    self.entrances.push(Entrance { offset: start + offset, folder });
                    is_done |= is_enough(self);
                }
            }
        }
        Ok(())
    }

    fn note_beginning(&mut self, parser: &Parser, folder: &str) {
        if self.workplace.is_some() {
            return;
        }
        let summary = parser.summary().clone();
        self.parent = summary.parent.filter(|it| it.relation == Relation::Subagent).map(|it| it.id);
        self.began = summary.started.map(|time| Millis(time.as_millisecond()));
        self.workplace = Some(Workplace {
            cwd: folder.to_owned(),
            repository: summary.repository,
            commit: summary.commit,
            branch: summary.branch,
            client_project: summary.client_project,
            ..Workplace::default()
        });
    }

    pub(super) fn folders(&self) -> impl Iterator<Item = &str> {
        self.entrances.iter().map(|entrance| entrance.folder.as_str())
    }

    /// The offset of the first line that was written in an excluded project.
    pub(crate) fn enters(&self, excluded: &Excluded) -> Option<u64> {
        self.entrances.iter().find(|it| excluded.covers(&it.folder, None)).map(|it| it.offset)
    }
}
