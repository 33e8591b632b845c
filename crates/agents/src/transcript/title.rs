//! Makes a title of any text.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Relay;
use super::content::IMAGE;
use super::markup::{opening_tag, split_after};

const LONGEST_TITLE: usize = 500;
/// Words that only keep a session going, or wind it up.
const PROCEDURAL: &str = "a again ahead all alright and amend can carry changes commit continue create do done everything \
    git go good great hello hey hi is it just keep going let lets make merge my next no now ok okay on open please pls pr \
    proceed push resume retry run s ship so sounds stage staged sure test thank thanks that the them then there these \
    this try up warmup we work y yeah yep yes you weiter continua continuar sigue 继续 提交 続けて 계속 продолжай";

/// What a title was made from, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Source {
    /// A prompt copied from the parent.
    Inherited,
    /// A built-in or shell command, which seldom says what the session is about.
    Aside,
    /// A prompt such as "continue", which would fit any session.
    Slight,
    /// A commit's subject, or the session that was handed over.
    Work,
    Prompt,
    /// The client made it up.
    Client,
}

/// Whether a text names no subject, as "commit this" and "yes" do.
pub fn is_slight(text: &str) -> bool {
    static KNOWN: LazyLock<HashSet<&str>> = LazyLock::new(|| PROCEDURAL.split(' ').collect());
    let mut words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    words.all(|word| {
        let word = word.to_lowercase();
        word.len() == 1 || word == "image" || KNOWN.contains(word.as_str())
    })
}

/// A prompt without the elements in front of it. Clients invent new wrappers all the time, and none is the subject.
pub fn unwrapped(text: &str) -> &str {
    let mut rest = text.trim_start();
    while let Some(tag) = opening_tag(rest)
        && let Some((_, after)) = split_after(rest, tag)
    {
        rest = after.trim_start();
    }
    rest
}

/// The part of a relayed request that says what it is about.
pub fn gist(relay: Relay, text: &str) -> &str {
    let mut lines = text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric));
    let line = match relay {
        Relay::Plan => lines.map(without_marks).find(|line| !line.eq_ignore_ascii_case("plan")),
        Relay::Summary => {
            let intent = text.split_once("Primary Request and Intent").map(|(_, rest)| rest);
            let is_content = |line: &&str| line.contains(char::is_alphanumeric) && !line.ends_with(':');
            let of_intent = intent.and_then(|rest| rest.lines().map(without_marks).find(is_content));
            // The first line is the client's own.
            of_intent.or_else(|| lines.by_ref().skip(1).map(without_marks).find(is_content))
        }
        _ => None,
    };
    line.unwrap_or(text)
}

fn without_marks(line: &str) -> &str {
    let line = line.trim_start_matches(['#', '-', '*', ':', ' ']).trim_end_matches(['*', ' ']);
    line.strip_prefix("Plan: ").unwrap_or(line)
}

/// The subject of the commit that a command makes.
pub(crate) fn commit_subject(command: &str) -> Option<&str> {
    let (_, arguments) = command.split_once("git commit")?;
    let (_, message) = arguments.split_once("-m ").or_else(|| arguments.split_once("-am "))?;
    let quote = message.chars().next().filter(|it| matches!(it, '"' | '\''))?;
    let mut lines = message[1..].lines().skip_while(|line| line.starts_with("$(cat"));
    lines.next()?.split(quote).next()
}

pub(crate) fn one_line(text: &str) -> Option<String> {
    // Masking sees through a colour code within a credential, but not through what is left of one.
    let is_gap = |character: char| character.is_control() && character != '\u{1b}';
    let title = start_on_one_line(&text.replace(is_gap, " "), LONGEST_TITLE, "");
    (!title.is_empty()).then_some(title)
}

/// The start of `text`, cut where no credential can be, because masking comes later. `mark` stands for the rest.
pub fn start_on_one_line(text: &str, longest: usize, mark: &str) -> String {
    let words = text.split_whitespace().filter(|word| *word != IMAGE);
    let mut characters = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut title: String = characters.by_ref().take(longest).collect();
    if let Some(next) = characters.next() {
        // Some scripts have no spaces, but neither do credentials use them.
        let is_gap = |character: char| character == ' ' || character >= '\u{2e80}';
        if !is_gap(next) {
            title.truncate(title.rfind(is_gap).unwrap_or(0));
        }
        // A private key has white space inside, and is recognised by both of its ends.
        if let Some(key) = title.rfind("-----BEGIN") {
            title.truncate(key);
        }
        title.truncate(title.trim_end().len());
        title += mark;
    }
    title
}
