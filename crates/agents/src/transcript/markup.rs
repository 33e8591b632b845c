//! The XML-like tags in which clients wrap what they add to a prompt.

const LONGEST_TAG: usize = 48;

/// The name of the tag with which `text` begins.
pub(crate) fn opening_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let (name, after) = rest.split_at(rest.bytes().take(LONGEST_TAG).take_while(is_part).count());
    (!name.is_empty() && after.starts_with(['>', ' ', '\n'])).then_some(name)
}

/// Splits `text` after the first closing tag `name`.
pub(crate) fn split_after<'a>(text: &'a str, name: &str) -> Option<(&'a str, &'a str)> {
    let closing = format!("</{name}>");
    Some(text.split_at(text.find(&closing)? + closing.len()))
}

/// What the first element `name` holds, trimmed.
pub(crate) fn inside<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>")).map_or(rest, |(inside, _)| inside).trim())
}
