//! Prepares text and queries for FTS5, whose tokenizer knows nothing of camelCase, `C++` or Chinese.

use std::collections::{BTreeSet, HashSet};

/// Ends a token without being text: control characters are blanked first.
pub(crate) const BREAK: char = '\u{1}';
/// Each term has a bit in a `u64`.
const MOST_TERMS: usize = 64;
/// Longer runs of letters are hashes or encoded data, whose humps mean nothing.
const LONGEST_IDENTIFIER: usize = 64;

/// Fewer letters than this begin too many words.
const SHORTEST_BEGINNING: usize = 4;
/// The most letters that are taken for an ending.
const LONGEST_ENDING: usize = 3;

/// They say nothing about a topic, and match most of the index.
const FILLERS: &str = "a about an and are as at be but by can could did do does for from had has have how i if in into is it its me \
                       my of on or our should so that the their them then there they this to us was we were what when where which \
                       who why will with would you your";

/// In a question, these only say that something is looked for.
const PHRASING: &str = "already anything anywhere been before chat conversation conversations discuss discussed earlier ever \
                        find last look looked mention mentioned previously recall remember said say session sessions show \
                        something stuff talk talked tell time touch touched work worked working";

/// Scripts written without spaces. Each character is a token, and a word is a phrase.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e01}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Blanks control characters, keeping every offset, and sets unspaced characters apart.
pub(crate) fn spaced(text: &str) -> String {
    if text.is_ascii() {
        let blanked = text.bytes().map(|byte| if byte.is_ascii_control() { b' ' } else { byte });
        return String::from_utf8(blanked.collect()).unwrap_or_default();
    }
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if character.is_ascii_control() => spaced.push(' '),
            _ if is_unspaced(character) => spaced.extend([BREAK, character, BREAK]),
            _ => spaced.push(character),
        }
    }
    spaced
}

/// Puts a break before each hump: `parse|Retry|After`, `HTTP|Server`.
pub(crate) fn humps_apart(text: &str) -> String {
    let (mut apart, mut previous) = (String::with_capacity(text.len()), ' ');
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let starts_word =
            previous.is_uppercase() && characters.peek().is_some_and(|next| next.is_lowercase());
        if character.is_uppercase() && (previous.is_lowercase() || previous.is_numeric() || starts_word) {
            apart.push(BREAK);
        }
        apart.push(character);
        previous = character;
    }
    apart
}

/// A token for a name like `C++` or `F#`, whose signs the tokenizer drops.
fn signed_name(word: &str) -> Option<String> {
    let (letter, signs) =
        word.split_at_checked(1).filter(|(letter, _)| letter.starts_with(char::is_alphabetic))?;
    match signs {
        "++" => Some(format!("{letter}plusplus")),
        "#" => Some(format!("{letter}sharp")),
        _ => None,
    }
}

/// The other ways in which the words of `text` can be asked for.
pub(crate) fn parts(text: &str) -> String {
    let (mut parts, mut seen) = (String::new(), HashSet::new());
    // Most words are plainly of no interest, and bytes tell that sooner than characters.
    let is_plain =
        |word: &str| word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let is_gap = |it: char| !(it.is_alphanumeric() || it == '+' || it == '#') || is_unspaced(it);
    let unplain = text.split_ascii_whitespace().filter(|word| !is_plain(word));
    for word in unplain.flat_map(|word| word.split(is_gap)) {
        let has_humps = word.len() <= LONGEST_IDENTIFIER
            && word.chars().skip(1).any(char::is_uppercase)
            && word.chars().any(char::is_lowercase);
        // `C++17` is about C++.
        let unnumbered = word.trim_end_matches(|it: char| it.is_ascii_digit());
        if let Some(part) = signed_name(unnumbered)
            .or_else(|| has_humps.then(|| humps_apart(word)))
            .filter(|_| seen.insert(word))
        {
            parts.extend([&part, " "]);
        }
    }
    parts
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|token| !token.is_empty())
}

/// An FTS5 string. The tokenizer reads what is inside, so nothing in it is syntax.
fn phrase(text: &str) -> String {
    format!("\"{}\"", spaced(text).replace('"', " "))
}

/// The phrases of which any one counts as a match for a word of a query.
fn phrases_for(word: &str) -> Vec<String> {
    if let Some(name) =
        signed_name(word.trim_matches(|it: char| !(it.is_alphanumeric() || it == '+' || it == '#')))
    {
        return vec![phrase(&name)];
    }
    let mut phrases = vec![phrase(word), phrase(&humps_apart(word))];
    // `foo-bar` is best found whole, but either half is worth something. Half of `don't` is not.
    if !word.contains(['\'', '’']) {
        let halves = word
            .split(|it: char| !it.is_alphanumeric() || is_unspaced(it))
            .filter(|half| half.len() > 1 && *half != word);
        phrases.extend(halves.filter(|half| !is_filler(half)).map(phrase));
    }
    // A question in Chinese is one long word, of which any two characters may be a real one.
    let characters: Vec<char> = word.chars().collect();
    phrases.extend(
        characters
            .windows(2)
            .filter(|pair| pair.iter().all(|&it| is_unspaced(it)))
            .map(|pair| phrase(&String::from_iter(pair))),
    );
    phrases
}

fn is_filler(word: &str) -> bool {
    tokens(word)
        .all(|token| FILLERS.split_ascii_whitespace().any(|filler| filler.eq_ignore_ascii_case(token)))
}

fn is_among(word: &str, list: &str) -> bool {
    let word = word.trim_matches(|it: char| !it.is_alphanumeric());
    list.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}

/// Leaves only the topic of a question such as "where did I reject Redis", and returns its verb.
fn take_phrasing<'a>(words: &mut Vec<&'a str>, has_other_topic: bool) -> Option<&'a str> {
    let asks = is_among(words.first()?, "where when what which why how who did have do find show");
    let person =
        words.iter().take(7).position(|word| is_among(word, "i we me i've we've")).filter(|_| asks)?;
    let mut rest: Vec<&str> = words.iter().copied().filter(|word| !is_among(word, PHRASING)).collect();
    let after_person =
        words[person + 1..].iter().find(|word| !is_among(word, "already ever last previously been"));
    let is_plain = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    let verb = after_person.copied().filter(|word| is_plain(word) && rest.contains(word) && !is_filler(word));
    rest.retain(|word| Some(*word) != verb);
    if !has_other_topic && rest.iter().all(|word| is_filler(word) || is_among(word, "i've we've")) {
        return None;
    }
    *words = rest;
    verb
}

/// The word, and then what is left of it without ever longer endings. An ending is at most a third of its word.
pub(crate) fn beginnings(word: &str) -> Vec<String> {
    let word = word.trim_matches(|it: char| it.is_ascii_punctuation());
    let letters: Vec<char> = word.chars().collect();
    // Some scripts have marks within a word that are not letters.
    let is_of_word = |it: &char| (it.is_ascii_alphabetic() || !it.is_ascii()) && !is_unspaced(*it);
    if !letters.iter().all(is_of_word) {
        return Vec::new();
    }
    let shortest = letters.len() - LONGEST_ENDING.min(letters.len() / 3);
    (shortest.max(SHORTEST_BEGINNING)..=letters.len())
        .rev()
        .map(|end| String::from_iter(&letters[..end]))
        .collect()
}

pub(crate) fn beginning_with(beginning: &str) -> String {
    format!("({} *)", phrase(beginning))
}

fn either(phrases: impl IntoIterator<Item = String>) -> String {
    format!("({})", phrases.into_iter().collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" OR "))
}

/// What a person asked for. Any text is a valid query.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// An FTS5 expression for each word and each quoted phrase.
    pub(crate) terms: Vec<String>,
    /// The first so many are the quoted ones, which must all be there.
    pub(crate) required: usize,
    /// The last so many are a question's verbs, which count for little and find nothing by themselves.
    pub(crate) verbs: usize,
    /// A bit for each term that stands for the words that begin like the one that was typed.
    pub(crate) guessed: u64,
    pub(crate) typed: Vec<String>,
    pub(crate) signed_names: Vec<String>,
}

impl Query {
    /// The words that say what it is about, as they were typed.
    pub fn topics(&self) -> &[String] {
        &self.typed[..self.terms.len() - self.verbs]
    }

    /// With only those.
    #[must_use]
    pub fn without_verbs(mut self) -> Query {
        self.terms.truncate(self.terms.len() - std::mem::take(&mut self.verbs));
        self
    }

    /// `None` if there is no word in `text`.
    pub fn parse(text: &str) -> Option<Query> {
        let pieces: Vec<&str> = text.split(['"', '“', '”']).collect();
        let (mut query, mut words) = (Query::default(), Vec::new());
        for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| tokens(piece).next().is_some()) {
            // A quote that is never closed is only punctuation.
            if index % 2 == 1 && index + 1 < pieces.len() {
                let forms = signed_name(piece)
                    .map_or(vec![phrase(piece), phrase(&humps_apart(piece))], |name| vec![phrase(&name)]);
                query.terms.push(either(forms));
                query.typed.push(piece.to_string());
            } else {
                words.extend(piece.split_whitespace().filter(|word| tokens(word).next().is_some()));
            }
        }
        query.required = query.terms.len().min(MOST_TERMS);
        let verbs = take_phrasing(&mut words, query.required > 0);
        if query.required > 0 || words.iter().any(|word| !is_filler(word)) {
            words.retain(|word| !is_filler(word));
        }
        let mut seen = HashSet::new();
        words.retain(|word| seen.insert(word.to_lowercase()));
        let topics = query.terms.len() + words.len();
        for word in words.into_iter().chain(verbs) {
            query.terms.push(either(phrases_for(word).into_iter().take(MOST_TERMS)));
            query.typed.push(word.trim_end_matches(['?', ',', '.', '!']).to_owned());
        }
        query.terms.truncate(MOST_TERMS);
        query.verbs = query.terms.len().saturating_sub(topics);
        let names = text.split([' ', '"', ',', '?']).filter(|word| signed_name(word).is_some());
        query.signed_names = names.map(str::to_ascii_lowercase).collect();
        Some(query).filter(|query| !query.terms.is_empty())
    }
}
