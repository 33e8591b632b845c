//! Makes hits of texts that the index does not hold, such as notes.

use std::collections::HashSet;

use jiff::Timestamp;
use xscript_index::{Highlighter, Query};

use super::snippet::{Favour, cut, one_line};
use super::{Excerpt, Hit};
use crate::{Archive, Citation, Error, Session};

impl Hit {
    /// One that shows the start of `text`, with nothing marked.
    #[doc(hidden)]
    pub fn of_text(
        session: Session,
        citation: Citation,
        time: Option<Timestamp>,
        role: &'static str,
        text: &str,
    ) -> Hit {
        let excerpt = Excerpt { line: citation.line, role, snippet: one_line(text), highlights: Vec::new() };
        Hit { session: Some(session), citation, time, excerpt, proposal: None, reply: None }
    }

    /// Those of `hits` whose text matches, with the matches marked, and first those with most of the query.
    #[doc(hidden)]
    pub fn matching(archive: &Archive, hits: Vec<Hit>, query: &str) -> Result<Vec<Hit>, Error> {
        let Some(mut query) = Query::parse(query).map(Query::without_verbs) else { return Ok(hits) };
        archive.index.widen(&mut query)?;
        let highlighter = Highlighter::new(&query)?;
        let mut matching = Vec::new();
        for mut hit in hits {
            let text = &hit.excerpt.snippet;
            let matches = highlighter.matches_in(text)?;
            let words = matches.iter().filter_map(|range| text.get(range.clone()));
            let stems: HashSet<String> =
                words.map(|word| word.to_lowercase().chars().take(5).collect()).collect();
            if !stems.is_empty() {
                (hit.excerpt.snippet, hit.excerpt.highlights) = cut(text, &matches, Favour::Start);
                matching.push((stems.len(), hit));
            }
        }
        matching.sort_by_key(|(words, _)| std::cmp::Reverse(*words));
        Ok(matching.into_iter().map(|(_, hit)| hit).collect())
    }
}
