//! Finds the attachments that a thread uses. Each has a folder with a random name, which the prompt mentions.

use super::files::ATTACHMENTS;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;

const MOST_ATTACHMENTS: usize = 100;
const LONGEST_NAME: usize = 64;

pub(super) fn note(message: Json, recorder: &mut Recorder) {
    const MARK: &[u8] = b"/attachments/";
    let raw = message.raw();
    for at in memchr::memmem::find_iter(raw, MARK) {
        let rest = &raw[at + MARK.len()..];
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'-';
        let name: String =
            rest.iter().take(LONGEST_NAME).take_while(is_in_name).map(|&it| char::from(it)).collect();
        if !name.is_empty() && rest.get(name.len()) == Some(&b'/') {
            recorder.link(format!("{ATTACHMENTS}/{name}/"), MOST_ATTACHMENTS);
        }
    }
}
