//! The person's answer to the tool that asks them.

use crate::Answer;
use crate::transcript::recorder::Recorder;

pub(super) const ASKING_TOOL: &str = "ask_user";
/// What comes before an option that was picked, and before the person's own words.
const BEFORE_ANSWER: [&str; 2] = ["User selected:", "User responded:"];

pub(super) fn answer(call: &str, result: &str, recorder: &mut Recorder) {
    let answer = BEFORE_ANSWER.iter().find_map(|lead| result.strip_prefix(lead));
    recorder.answers(vec![Answer::new(call, 0, answer.unwrap_or_default().trim())]);
}
