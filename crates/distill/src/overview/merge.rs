//! Has a model merge the notes of many sessions, and close what was later settled.

use std::collections::BTreeSet;
use std::time::Duration;

use xscript_query::{Archive, BriefLine, Error, Secrets};
use xscript_text::units::{count, day};

use super::gathered::{DatedNote, Gathered, dated};
use super::marks::{Fate, Mark};
use crate::actions::clipped;
use crate::model::{Failure, Model, check, claims_in, prompt};
use crate::notes::{Kind, Note};

/// About 100,000 tokens, which most models take. Older notes are left as they are.
const LONGEST_RECORD: usize = 400_000;
const SETTLED: &str = "Settled:";

fn record_line(dated: &DatedNote) -> String {
    let (own, _) = dated.citation.rsplit_once(':').unwrap_or_default();
    let evidence = dated.note.quotes.iter().map(|quote| {
        format!(
            " [{}:{}] \"{}\"",
            quote.place.source.as_deref().unwrap_or(own),
            quote.place.line,
            clipped(&quote.text, 160)
        )
    });
    let evidence: String = evidence.collect();
    let kind = dated.note.kind.heading();
    format!("- {} ({}) {kind}: {}\n  Evidence:{evidence}\n", day(dated.time), dated.project, dated.note.text)
}

impl Gathered {
    /// One call, unless its answer is kept. If it fails, the notes stay as they were.
    pub fn merge(
        &mut self,
        archive: &Archive,
        model: &Model,
        max_bytes: usize,
        timeout: Duration,
        refresh: bool,
    ) -> Result<Result<(), Failure>, Error> {
        let mut bytes = 0;
        let fits = |line: &String| {
            bytes += line.len();
            bytes <= LONGEST_RECORD
        };
        let mut record: Vec<String> = self.notes.iter().map(record_line).take_while(fits).collect();
        if self.sessions.len() < 2 || record.is_empty() {
            return Ok(Ok(()));
        }
        let merged = record.len();
        record.reverse();
        let prompt = prompt::around_notes(&Secrets::Masked.apply(&record.concat()), max_bytes * 2 / 3);
        let key = format!("{}\n{prompt}", model.name);
        let answer = match archive
            .answer_to(&key)
            .filter(|_| !refresh)
            .map_or_else(|| model.ask(&prompt, timeout).map(|answer| answer.text), Ok)
        {
            Ok(answer) => Secrets::Masked.apply(&answer).into_owned(),
            Err(failure) => return Ok(Err(failure)),
        };
        let lines = self.checked(archive, &answer)?;
        let failed = lines.iter().filter(|line| line.holds == Some(false)).count();
        if lines.iter().all(|line| line.holds != Some(true)) {
            return Ok(Err(Failure::NoAnswer("no claim of its answer passed the check".into())));
        }
        archive.keep_answer(
            &key,
            &answer,
            &self.sessions.iter().filter_map(|it| it.basis.clone()).collect::<Vec<_>>(),
        );

        let older = self.notes.split_off(merged);
        self.notes.retain(|it| matches!(it.note.kind, Kind::Intent | Kind::Outcome));
        for claim in claims_in(&lines, &model.name, None) {
            self.add_claim(archive, claim.note)?;
        }
        self.notes.extend(older);
        self.notes.sort_by_key(|it| std::cmp::Reverse(it.time));
        let left_out = if failed > 0 {
            format!(" Left out for failing the check: {}.", count(failed, "claim"))
        } else {
            String::new()
        };
        self.provenance = Some(format!("Merged by the model {}.{left_out}", model.name));
        Ok(Ok(()))
    }

    /// Only the transcripts that the notes cite are opened, whatever the answer names.
    fn checked(&self, archive: &Archive, answer: &str) -> Result<Vec<BriefLine>, Error> {
        let mut lines = check::lines_of(answer);
        let own = self.notes.iter().filter_map(|it| Some(it.citation.rsplit_once(':')?.0));
        let quoted =
            self.notes.iter().flat_map(|it| &it.note.quotes).filter_map(|it| it.place.source.as_deref());
        for source in own.chain(quoted).collect::<BTreeSet<_>>() {
            let mut evidence = lines.iter().flat_map(|line| &line.evidence);
            if evidence.any(|it| it.source.as_deref() == Some(source)) {
                check::look_in(&mut lines, &archive.conversation(&archive.resolve(source)?.source)?, false)?;
            }
        }
        check::judge(&mut lines);
        Ok(lines)
    }

    fn add_claim(&mut self, archive: &Archive, note: Note) -> Result<(), Error> {
        let Some(source) = note.source.clone() else { return Ok(()) };
        let conversation = archive.conversation(&archive.resolve(&source)?.source)?;
        let dated = dated(Note { source: None, ..note }, &conversation, &conversation.times()?);
        let Some(text) = dated.note.text.strip_prefix(SETTLED) else {
            self.notes.push(dated);
            return Ok(());
        };
        let mut seen = BTreeSet::new();
        let places = dated
            .note
            .quotes
            .iter()
            .map(|it| format!("{}:{}", it.place.source.as_ref().unwrap_or(&source), it.place.line));
        let citations = places.filter(|citation| seen.insert(citation.clone())).collect();
        let text = format!("{} *", text.trim_start_matches(['*', ' ']));
        self.marks.push(Mark {
            kind: Fate::TakenUp,
            text,
            session: dated.session,
            time: dated.time,
            citations,
        });
        Ok(())
    }
}
