//! Cuts Markdown into sentences that can be quoted alone, each knowing the heading and the list that it is in.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::actions::clipped;

/// A longer one has no punctuation to cut at.
const LONGEST: usize = 600;
/// Of a longer text, the rest is a paste.
const MOST_SENTENCES: usize = 400;
/// A longer line that ends with a colon is a sentence too.
const LONGEST_LABEL: usize = 70;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Sentence {
    pub(super) text: String,
    /// In lower case, with plain apostrophes.
    pub(super) lower: String,
    /// The last heading, or the line that introduces its list, in lower case.
    pub(super) under: String,
    /// Whether it is such a heading or line itself.
    pub(super) is_label: bool,
    /// The number of its paragraph or list item.
    pub(super) block: usize,
    pub(super) starts_block: bool,
    /// How many lists it is in.
    pub(super) depth: usize,
    /// Its number, if it begins an item of a numbered list.
    pub(super) number: Option<u64>,
}

impl Sentence {
    pub(super) fn is_question(&self) -> bool {
        self.text.ends_with(['?', '？'])
    }

    pub(super) fn words(&self) -> usize {
        // Scripts without spaces have about two characters to a word.
        self.text.split(' ').count().max(self.text.chars().filter(|&it| it >= '\u{2e80}').count() / 2)
    }
}

pub(super) fn lower(text: &str) -> String {
    text.to_lowercase().replace('’', "'")
}

/// Models start a sentence with a capital, and people often do not.
fn first_sentence(line: &str, is_typed: bool) -> &str {
    let limit = line.floor_char_boundary(LONGEST);
    let is_end = |&(end, mark): &(usize, char)| {
        let next = line[end..].strip_prefix(' ').and_then(|rest| rest.chars().next());
        let is_short_form = ["e.g.", "i.e.", "etc.", "vs.", ".."].iter().any(|it| line[..end].ends_with(it));
        let starts_anew = next.is_some_and(|next| is_typed || !next.is_lowercase());
        let is_in_code = line[..end].matches('`').count() % 2 == 1;
        "。！？".contains(mark)
            || (".!?".contains(mark) && starts_anew && end > 2 && !is_short_form && !is_in_code)
    };
    let end = line[..limit].char_indices().map(|(at, mark)| (at + mark.len_utf8(), mark)).find(is_end);
    // It is cut at a space, so that no half of a credential is left.
    let cut = || {
        if limit == line.len() { limit } else { line[limit..].find(' ').map_or(line.len(), |at| limit + at) }
    };
    &line[..end.map_or_else(cut, |(end, _)| end)]
}

#[derive(Default)]
struct Cutter {
    sentences: Vec<Sentence>,
    line: String,
    is_typed: bool,
    heading: String,
    /// It applies to the list that follows it, and no further.
    introduction: String,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    number: Option<u64>,
    block: usize,
    /// Whether all of the line so far is bold.
    is_bold: bool,
}

impl Cutter {
    fn end_line(&mut self, is_heading: bool) {
        let line = clipped(&std::mem::take(&mut self.line), usize::MAX);
        let is_bold = std::mem::take(&mut self.is_bold);
        let mut rest = line.trim_start_matches(|it: char| {
            !it.is_alphanumeric() && (!it.is_ascii() || it == ' ') && it != '“'
        });
        if !rest.contains(char::is_alphanumeric) || rest.starts_with("[… ") {
            return;
        }
        let is_top = self.lists.is_empty();
        if is_heading {
            self.heading = lower(rest);
        }
        let is_bold_label = is_bold && is_top && rest.len() <= LONGEST_LABEL;
        if is_top {
            self.introduction = if is_bold_label { lower(rest) } else { String::new() };
        }
        let is_heading = is_heading || is_bold_label;
        self.block += 1;
        let mut starts_block = true;
        while !rest.is_empty() && self.sentences.len() < MOST_SENTENCES {
            let text = if is_heading { rest } else { first_sentence(rest, self.is_typed) };
            rest = rest[text.len()..].trim_start();
            let introduces = rest.is_empty() && text.ends_with(':');
            self.sentences.push(Sentence {
                text: text.into(),
                lower: lower(text),
                under: if self.introduction.is_empty() {
                    self.heading.clone()
                } else {
                    self.introduction.clone()
                },
                is_label: is_heading || (introduces && text.len() <= LONGEST_LABEL),
                block: self.block,
                starts_block: std::mem::take(&mut starts_block),
                depth: self.lists.len(),
                number: self.number.take(),
            });
            if introduces && is_top {
                self.introduction = lower(text);
            }
        }
    }
}

/// The sentences of a model's reply or plan, outside code blocks, tables and block quotes.
pub(super) fn sentences(markdown: &str) -> Vec<Sentence> {
    let mut cutter = Cutter::default();
    let mut skipped = 0_usize;
    let mut is_in_bold = false;
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::Table(_) | Tag::BlockQuote(_)) => {
                cutter.end_line(false);
                skipped += 1;
            }
            Event::End(TagEnd::CodeBlock | TagEnd::Table | TagEnd::BlockQuote(_)) => skipped -= 1,
            _ if skipped > 0 => {}
            Event::Start(Tag::Strong) => is_in_bold = true,
            Event::End(TagEnd::Strong) => is_in_bold = false,
            Event::Text(text) | Event::InlineHtml(text) => {
                cutter.is_bold = is_in_bold && (cutter.is_bold || cutter.line.is_empty());
                cutter.line += &text;
            }
            Event::Code(code) => cutter.line += &format!("`{code}`"),
            Event::SoftBreak | Event::HardBreak if cutter.is_bold => cutter.end_line(false),
            Event::SoftBreak | Event::HardBreak => cutter.line.push(' '),
            Event::Start(Tag::List(first)) => {
                cutter.end_line(false);
                cutter.lists.push(first);
            }
            Event::End(TagEnd::List(_)) => _ = cutter.lists.pop(),
            Event::Start(Tag::Item) => {
                if let Some(next) = cutter.lists.last_mut() {
                    cutter.number = *next;
                    *next = next.map(|number| number.saturating_add(1));
                }
            }
            Event::End(TagEnd::Heading(_)) => cutter.end_line(true),
            Event::End(TagEnd::Paragraph | TagEnd::Item) => cutter.end_line(false),
            _ => {}
        }
    }
    cutter.sentences
}

/// A fence holds a paste, unless it holds plain text that is all that was said, to a command or by itself.
fn fenced_words(text: &str) -> Option<&str> {
    let (before, rest) = text.trim().split_once("```")?;
    let (language, words) = rest.strip_suffix("```")?.split_once('\n')?;
    let is_command = before.starts_with('/') && !before.trim_end().contains(char::is_whitespace);
    let is_plain = matches!(language.trim(), "" | "text") && !words.contains("```");
    (is_plain && (before.is_empty() || is_command)).then_some(words)
}

/// The sentences of what a person typed, which Markdown would change, as in `__init__.py`.
pub(super) fn typed_sentences(text: &str) -> Vec<Sentence> {
    let mut cutter = Cutter { is_typed: true, ..Cutter::default() };
    let mut is_code = false;
    for line in fenced_words(text).unwrap_or(text).lines().map(str::trim) {
        if line.starts_with("```") {
            is_code ^= line.matches("```").count() == 1;
        } else if !is_code && !line.starts_with('>') && line != "[image]" {
            cutter.line = line.strip_prefix("- ").unwrap_or(line).into();
            cutter.end_line(false);
        }
    }
    cutter.sentences
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_is_read_only_if_it_holds_all_that_was_typed() {
        let texts = |text| typed_sentences(text).into_iter().map(|it| it.text).collect::<Vec<_>>();
        assert_eq!(texts("/plan ```text\nAdd a cart.\n```"), ["Add a cart."]);
        assert_eq!(texts("It fails.\n```\nNo such file\n```"), ["It fails."]);
        assert_eq!(texts("```json\n{\"a\": 1}\n```"), [""; 0]);
    }

    #[test]
    fn prose_is_cut_at_sentences_in_any_script_and_code_is_left_out() {
        let text = "## Options\n1. Keep **v1.2** as is, e.g. For now. Then ship.\n```\nlet x = 1;\n```\nLater:\n- 先用缓存。以后再说";
        let found = sentences(text);
        let texts: Vec<_> = found.iter().map(|it| it.text.as_str()).collect();
        assert_eq!(
            texts,
            ["Options", "Keep v1.2 as is, e.g. For now.", "Then ship.", "Later:", "先用缓存。", "以后再说"]
        );
        assert_eq!((found[1].number, &*found[2].under, &*found[5].under), (Some(1), "options", "later:"));
    }
}
