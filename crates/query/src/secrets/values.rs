//! Tells a secret from the code, prose and placeholders that stand in the same places.

use regex::bytes::Captures;

use super::rules::{ASSIGNMENT, FLAG, GENERATED};

pub(super) fn is_secret(name: &str, text: &str, captures: &Captures<'_>, value: &str) -> bool {
    !is_placeholder(value)
        && match name {
            ASSIGNMENT => is_literal_secret(text, captures, value),
            FLAG => !is_prose(captures, value),
            GENERATED => looks_generated(value),
            _ => true,
        }
}

/// Names and paths seldom have a digit, both cases, and no dot.
fn looks_generated(value: &str) -> bool {
    let kinds = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
    kinds.iter().all(|is_kind| value.as_bytes().iter().any(is_kind)) && !value.contains(['.', '{'])
}

/// `"apiKey": "SHOP_API_KEY"` says where the secret is kept.
fn is_variable_name(value: &str) -> bool {
    let name = value.rsplit('.').next().unwrap_or(value);
    name.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_')
        && ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD"].iter().any(|end| value.ends_with(end))
}

/// `--token expires` is a sentence. A password may well be a plain word.
fn is_prose(captures: &Captures<'_>, value: &str) -> bool {
    let starts = |flag: &str| captures.get(0).is_some_and(|all| all.as_bytes().starts_with(flag.as_bytes()));
    (starts("--token ") || starts("--api-key ") || starts("--client-secret "))
        && value.len() < 16
        && value.trim_end_matches(['.', ',', '`', ')']).bytes().all(|it| it.is_ascii_lowercase())
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let first = value.chars().next();
    let is_sign_of_password =
        value.starts_with(['$', '%']) && looks_generated(value) && !value.starts_with("$(");
    (value.starts_with(['$', '<', '{', '%', '['])
        && !value[1..].starts_with(|it: char| it.is_ascii_digit())
        && !is_sign_of_password)
        || value.chars().all(|it| Some(it) == first)
        || ["your", "xxx", "..."].iter().any(|start| lower.starts_with(start))
        || (value.len() <= 16 && value.ends_with("..."))
        || is_variable_name(value)
        || ["true", "false", "null", "none", "string", "password", "undefined"].contains(&lower.as_str())
}

/// Most things assigned to `token` in a transcript are code: `token = next_token()`, `password: String`.
fn is_literal_secret(text: &str, captures: &Captures<'_>, value: &str) -> bool {
    let lead = captures
        .get(0)
        .zip(captures.iter().skip(1).flatten().next())
        .and_then(|(all, value)| text.get(all.start()..value.start()));
    let lead = lead.unwrap_or_default();
    let has_digit = value.contains(|it: char| it.is_ascii_digit());
    let is_password = lead.to_ascii_lowercase().contains("pass");
    if captures.get(3).is_none() {
        return is_password || (value.len() >= 8 && !value.contains(' '));
    }
    let is_variable =
        lead.ends_with('=') && !lead.contains(' ') && !lead.contains(|it: char| it.is_ascii_lowercase());
    let is_code = value.ends_with(['(', '['])
        || value.contains("::")
        || (value.starts_with(['/', '~', '.', '*']) && !looks_generated(value));
    let is_number = value.bytes().all(|it| it.is_ascii_digit());
    let is_colour = !is_variable
        && value
            .strip_prefix('#')
            .is_some_and(|hex| hex.len() == 6 && hex.bytes().all(|it| it.is_ascii_hexdigit()));
    !is_code
        && !is_colour
        && (is_variable
            || is_plain_password(text, captures, lead, value)
            || (has_digit && if is_password { value.len() >= 6 } else { value.len() >= 10 && !is_number }))
}

/// `password=letmein` in a command or an address, or `password: letmein` as a line of a settings file.
/// Code has the same shape, but there a comma or a bracket follows, or the value names a type or a field.
fn is_plain_password(text: &str, captures: &Captures<'_>, lead: &str, value: &str) -> bool {
    const NOT_PASSWORDS: [&str; 9] =
        ["bool", "boolean", "bytes", "text", "required", "optional", "unknown", "secretstr", "secretstring"];
    let Some(all) = captures.get(0) else { return false };
    let (name, lower) = (lead.to_ascii_lowercase(), value.to_ascii_lowercase());
    let names_a_password = ["passw", "passphrase", "_pass", "_pwd"].iter().any(|it| name.contains(it));
    let is_code = value.contains('.') || ["pass", "pwd"].iter().any(|it| lower.contains(it));
    if !names_a_password || is_code || NOT_PASSWORDS.contains(&lower.as_str()) {
        return false;
    }
    let after = text.get(all.end()..).unwrap_or_default();
    if lead.ends_with('=') && !lead.contains(' ') {
        return !after.starts_with([',', ')', '}', ']', '<']);
    }
    // A backslash begins the `\n` of a text that is still in its JSON form.
    let after = after.strip_prefix(' ').unwrap_or(after);
    after.is_empty() || after.starts_with(['\n', '\r', '\\', '#'])
}
