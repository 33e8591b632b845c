//! Cuts prose into pieces that can be quoted alone.

/// A longer one has no punctuation to cut at, and is cut at a space.
const LONGEST: usize = 400;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Sentence<'a> {
    /// Exactly as it stands in the text.
    pub(super) text: &'a str,
    /// A heading, or a line that only introduces a list.
    pub(super) is_label: bool,
}

fn without_marker(line: &str) -> &str {
    let (marker, rest) = line.split_once(' ').unwrap_or(("", line));
    let is_number = marker
        .strip_suffix(['.', ')'])
        .is_some_and(|digits| digits.len() <= 3 && digits.bytes().all(|it| it.is_ascii_digit()));
    // The number of an option stays: the reply may be no more than that number.
    if !is_number && !marker.is_empty() && marker.chars().all(|it| "#-*>•".contains(it)) {
        rest.trim_start()
    } else {
        line
    }
}

fn first_sentence(line: &str) -> &str {
    let limit = line.floor_char_boundary(LONGEST);
    let ends = line[..limit].char_indices().map(|(at, it)| (at + it.len_utf8(), it)).find(|&(end, it)| {
        let starts_anew = line[end..]
            .strip_prefix(' ')
            .and_then(|rest| rest.chars().next())
            .is_some_and(|next| !next.is_lowercase());
        "。！？".contains(it) || (".!?".contains(it) && starts_anew && end > 8)
    });
    let cut = || {
        if limit == line.len() {
            limit
        } else {
            line[..limit].rfind(' ').filter(|&space| space > LONGEST / 2).unwrap_or(limit)
        }
    };
    &line[..ends.map_or_else(cut, |(end, _)| end)]
}

/// The sentences outside code blocks.
pub(super) fn sentences(text: &str) -> Vec<Sentence<'_>> {
    let (mut found, mut is_code) = (Vec::new(), false);
    for line in text.lines().map(str::trim) {
        if line.starts_with("```") {
            is_code ^= line.matches("```").count() == 1;
        } else if !is_code && line.contains(char::is_alphanumeric) && !line.starts_with("[… ") {
            let is_label =
                line.starts_with('#') || (line.trim_end_matches('*').ends_with(':') && line.len() < 60);
            let mut rest = without_marker(line);
            while !rest.is_empty() {
                let text = first_sentence(rest);
                found.push(Sentence { text, is_label });
                rest = rest[text.len()..].trim_start();
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_cut_at_sentences_in_any_script_and_code_is_left_out() {
        let text = "## Options\n1. Keep v1.2 as is, e.g. for now. Then ship.\n```\nlet x = 1;\n```\n- 先用缓存。以后再说";
        let found: Vec<_> = sentences(text).iter().map(|it| it.text).collect();
        assert_eq!(
            found,
            ["Options", "1. Keep v1.2 as is, e.g. for now.", "Then ship.", "先用缓存。", "以后再说"]
        );
    }
}
