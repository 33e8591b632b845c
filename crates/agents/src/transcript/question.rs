//! Questions that an agent asks through a tool, and the person's answers.

use serde::{Deserialize, Serialize};

use super::json::{Index, Json};
use super::text::Text;
use super::{Action, ToolCall};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
    call: String,
    id: String,
    position: usize,
}

/// An option that the person picked, or what they wrote. A question may have several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The id of the call; empty where the client does not say.
    pub call: String,
    /// The question as the client names it: by its text, its id or its position.
    pub question: String,
    /// The option's label, or the person's own words.
    pub text: String,
}

impl Question {
    pub fn is_answered_by(&self, answer: &Answer) -> bool {
        let names = [&self.text, &self.id, &self.position.to_string()];
        (answer.call.is_empty() || answer.call == self.call) && names.contains(&&answer.question)
    }
}

impl Answer {
    pub(crate) fn new(call: &str, question: impl ToString, text: impl Into<String>) -> Answer {
        Answer { call: call.to_owned(), question: question.to_string(), text: text.into() }
    }

    /// `answers` has a string, or a list of them, for each question: under its name, or at its position.
    pub(crate) fn all_in(call: &str, answers: Json) -> Vec<Answer> {
        let mut all = Vec::new();
        for (position, given) in answers.members().enumerate() {
            let question = if answers.is_object() { given.key() } else { position.to_string() };
            all.extend(given.items().map(|text| Answer::new(call, &question, text.text())));
        }
        all
    }

    /// Whether it picks `option` of `question`. Some clients join several picks with commas.
    pub fn picks(&self, option: &str, question: &Question) -> bool {
        if question.options.contains(&self.text) {
            return self.text == option;
        }
        format!(", {}, ", self.text).contains(&format!(", {option}, "))
    }
}

/// A form with several fields is answered as a whole, and so offers no one choice.
fn choices_of_form(question: Json) -> Json {
    let mut fields = question.get("requestedSchema").get("properties").members();
    match (fields.next(), fields.next()) {
        (Some(field), None) => field.get("enum").or(field.get("oneOf")),
        _ => Json::default(),
    }
}

/// A tool takes a list of questions, or is itself one.
fn questions_in(call: &str, input: Json) -> Vec<Question> {
    let mut questions = Vec::new();
    for (position, question) in input.get("questions").or(input).items().enumerate() {
        let text = question.get("question").or(question.get("prompt")).or(question.get("message")).text();
        let options =
            question.get("options").or(question.get("choices")).or(choices_of_form(question)).items();
        let options =
            options.map(|option| option.get("label").or(option.get("const")).or(option).text()).collect();
        if !text.is_empty() {
            questions.push(Question {
                text,
                options,
                call: call.to_owned(),
                id: question.get("id").text(),
                position,
            });
        }
    }
    questions
}

/// `None` if the input holds no question.
pub(super) fn action(input: Json) -> Option<Action> {
    let mut text = Text::new();
    for question in questions_in("", input) {
        text.push_line(&question.text);
        question.options.iter().for_each(|option| text.push_line(&format!("- {option}")));
    }
    let text = text.finish();
    (!text.is_empty()).then_some(Action::Question { text })
}

impl ToolCall {
    #[doc(hidden)]
    pub fn questions(&self) -> Vec<Question> {
        let Action::Question { .. } = self.action else { return Vec::new() };
        Index::default()
            .object(self.input.as_bytes())
            .map(|input| questions_in(&self.id, input))
            .unwrap_or_default()
    }
}
