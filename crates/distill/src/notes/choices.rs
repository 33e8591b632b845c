//! Answers, kept with what they answer. To choose one option is to reject the others.

use xscript_agents::{Answer, Question};

use super::exchange::{PERSON, Said, join};
use super::note::{Kind, Note, Quote};
use super::prose::{Sentence, lower};
use super::terms::Terms;
use super::wording::{APPROVAL, DELIVERY, NO, OFFER, YES};
use crate::actions::clipped;
use crate::item::Place;

const LONGEST_OPTION: usize = 110;
/// A pick in more words than this gives a reason, which is worth quoting.
const BARE_PICK_WORDS: usize = 6;
/// A longer turn is more than an answer.
const LONGEST_ANSWER: usize = 240;
/// A question further from the end of a reply was rhetorical.
const CLOSING_SENTENCES: usize = 4;

struct Choice {
    /// `2` or `b`.
    mark: String,
    text: String,
}

/// `Option B: …`, `B) …` or `(b) …`.
fn marked(sentence: &Sentence) -> Option<Choice> {
    if let Some(number) = sentence.number.filter(|_| sentence.depth == 1) {
        return Some(Choice { mark: number.to_string(), text: sentence.text.clone() });
    }
    let named = ["Option ", "Approach ", "Alternative "].iter().find_map(|it| sentence.text.strip_prefix(it));
    let rest = named.unwrap_or(&sentence.text).trim_start_matches('(');
    let (mark, text) =
        rest.split_at_checked(1).filter(|(mark, _)| mark.starts_with(char::is_alphanumeric))?;
    let is_marked = text.starts_with([')', ':', '.']) || (named.is_some() && text.starts_with(' '));
    let text = text.trim_start_matches([')', ':', '.', ' ', '-', '—', '–']);
    (is_marked && sentence.starts_block && !text.is_empty())
        .then(|| Choice { mark: mark.to_lowercase(), text: text.into() })
}

/// The last list of a reply that has `mark` in it.
fn options_with(reply: &Said, mark: &str) -> Vec<Choice> {
    let is_number = |mark: &str| mark.starts_with(|it: char| it.is_ascii_digit());
    let mut lists: Vec<Vec<Choice>> = Vec::new();
    for choice in
        reply.sentences.iter().filter_map(marked).filter(|it| is_number(&it.mark) == is_number(mark))
    {
        match lists.last_mut().filter(|_| !matches!(&*choice.mark, "1" | "a")) {
            Some(list) => list.push(choice),
            None => lists.push(vec![choice]),
        }
    }
    lists
        .into_iter()
        .rfind(|list| list.len() > 1 && list.iter().any(|it| it.mark == mark))
        .unwrap_or_default()
}

/// The options that an answer such as "3 is better", "go with b" or "1 and 2" names.
fn marks_in(answer: &str) -> Vec<&str> {
    const LEADS: &str = "option approach alternative number go with let s lets do use pick take try choose prefer i d like \
        we ok okay yes please just only for want think the ahead";
    const ORDINALS: [(&str, &str); 4] = [("first", "1"), ("second", "2"), ("third", "3"), ("fourth", "4")];
    let words: Vec<&str> =
        answer.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut marks = Vec::new();
    for (index, &word) in words.iter().enumerate() {
        let next = words.get(index + 1).copied();
        let stands_alone =
            next.is_none_or(|next| ["and", "is", "please", "but", "sounds", "for"].contains(&next));
        let is_called_option = index > 0 && ["option", "approach"].contains(&words[index - 1]);
        let ordinal =
            ORDINALS.iter().find(|(name, _)| *name == word && matches!(next, None | Some("one" | "option")));
        let is_digit = word.len() == 1 && word.starts_with(|it: char| it.is_ascii_digit());
        let is_letter = matches!(word, "a" | "b" | "c" | "d" | "e") && (stands_alone || is_called_option);
        if let Some((_, number)) = ordinal {
            marks.push(*number);
        } else if is_digit || is_letter {
            marks.push(word);
        } else if !LEADS.split(' ').any(|lead| lead == word) && word != "and" {
            break;
        }
    }
    marks
}

fn chosen_over(question: &Quote, answer: Quote, chosen: &[&str], others: &[&str]) -> Vec<Note> {
    let listed = |texts: &[&str]| {
        let quoted = |text: &&str| format!("“{}”", clipped(text.trim_end_matches('.'), LONGEST_OPTION));
        texts.iter().map(quoted).collect::<Vec<_>>().join(", ")
    };
    let asked =
        if question.text.is_empty() { String::new() } else { format!("Asked “{}”, ", question.text) };
    let quote = |text: &str| Quote { text: clipped(text, LONGEST_OPTION), ..question.clone() };
    let quotes = |texts: &[&str]| texts.iter().copied().map(quote).chain([answer.clone()]).collect();
    let verb = if asked.is_empty() { "Chose" } else { "chose" };
    let mut notes =
        vec![Note::new(Kind::Decided, 7, format!("{asked}{verb} {}.", listed(chosen)), quotes(chosen))];
    if !others.is_empty() {
        let verb = if asked.is_empty() { "Turned" } else { "turned" };
        let text = format!("{asked}{verb} down {} for {}.", listed(others), listed(chosen));
        notes.push(Note::new(Kind::Rejected, 7, text, quotes(others)));
    }
    notes
}

/// The question or the offer with which a reply ends.
pub(super) fn closing_question(reply: &Said) -> Option<usize> {
    let start = reply.sentences.len().saturating_sub(CLOSING_SENTENCES);
    (start..reply.sentences.len()).rfind(|&index| {
        let sentence = &reply.sentences[index];
        sentence.is_question() || OFFER.is_in(&sentence.lower)
    })
}

/// The options of a reply, as an answer divides them.
pub(super) struct Pick {
    chosen: Vec<String>,
    others: Vec<String>,
}

/// If the answer begins by naming options of the reply, or gives its reason and ends with "Do 2."
pub(super) fn pick(reply: &Said, answer: &Said) -> Option<Pick> {
    let last = answer.sentences.last().filter(|_| answer.bytes <= LONGEST_ANSWER)?;
    let said = lower(&answer.text());
    let mut marks = marks_in(&said);
    if marks.is_empty() {
        marks = marks_in(&last.lower);
        let ending = last.lower.trim_end_matches(['.', '!']);
        marks.last().filter(|mark| ending.ends_with(**mark))?;
    }
    let options = options_with(reply, marks.first()?);
    // "1. yes 2. no" answers numbered questions, and chooses none of them.
    let are_questions = options.iter().filter(|option| option.text.ends_with('?')).count() > 1;
    let answers_each =
        answer.sentences.iter().filter(|it| it.text.starts_with(|it: char| it.is_ascii_digit())).count() > 1;
    if options.is_empty() || are_questions || answers_each {
        return None;
    }
    let texts = |is_chosen: bool| -> Vec<String> {
        let options = options.iter().filter(|option| marks.contains(&&*option.mark) == is_chosen);
        options.map(|option| option.text.clone()).collect()
    };
    Some(Pick { chosen: texts(true), others: texts(false) })
}

/// What a turn makes of the reply before it, if it answers that.
pub(super) fn of_answer(reply: &Said, answer: &Said) -> Vec<Note> {
    let text = answer.text();
    let said = lower(&text);
    if let Some(pick) = pick(reply, answer) {
        let chosen: Vec<&str> = pick.chosen.iter().map(String::as_str).collect();
        let others: Vec<&str> = pick.others.iter().map(String::as_str).collect();
        let mut notes = chosen_over(&reply.quote(""), answer.quote(&text), &chosen, &others);
        if let Some(note) = notes.last_mut().filter(|_| text.split(' ').count() > BARE_PICK_WORDS) {
            note.text += &format!(" {}: “{text}”", answer.speaker);
        }
        return notes;
    }
    let question = closing_question(reply).map(|index| reply.with_antecedent(index));
    let Some(question) = question else { return Vec::new() };
    // Whether to commit or push is asked in every session, and decides nothing.
    let has_subject = !DELIVERY.is_in(&lower(&question))
        && Terms::of(&question).len() > 1
        && !xscript_agents::is_slight(&OFFER.removed_from(&lower(&question)));
    let kind = match (NO.is_in(&said), YES.is_in(&said)) {
        (true, _) if !crate::cues::COMPLAINT.is_in(&said) => Kind::Rejected,
        (false, true) if has_subject => Kind::Decided,
        _ => return Vec::new(),
    };
    let first = join(answer.sentences.iter().take(2));
    vec![Note::quoting(kind, 6, vec![reply.quote(&question), answer.quote(&first)])]
}

/// What the person's `answers` make of a question that was put through a tool.
pub(super) fn of_question(
    asked: &Place,
    question: &Question,
    answered: &Place,
    answers: &[Answer],
) -> Vec<Note> {
    let answers: Vec<&Answer> = answers.iter().filter(|answer| question.is_answered_by(answer)).collect();
    let words = answers.iter().map(|answer| answer.text.as_str()).collect::<Vec<_>>().join("\n");
    if APPROVAL.is_in(&lower(&words)) {
        return Vec::new();
    }
    let options = question.options.iter().map(String::as_str);
    let (mut chosen, others): (Vec<&str>, Vec<&str>) =
        options.partition(|option| answers.iter().any(|answer| answer.picks(option, question)));
    if chosen.is_empty() {
        chosen.push(&words);
    }
    let question =
        Quote { place: asked.clone(), speaker: "Question".into(), text: clipped(&question.text, 160) };
    let answer =
        Quote { place: answered.clone(), speaker: PERSON.into(), text: clipped(&words, LONGEST_ANSWER) };
    chosen_over(&question, answer, &chosen, &others)
}
