//! Masks credentials. This happens on the way out, and before any text is cut short; stored bytes never change.

mod rules;
mod values;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, Once, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};
use xscript_text::printable::COLOUR_CODE;

use self::rules::{ASSIGNMENT, RULES, SECRET_KEY};
use self::values::{is_placeholder, is_secret};

const HEADERS: [&str; 4] = ["authorization", "proxy-authorization", "cookie", "set-cookie"];

/// Whether credentials are masked in what a query returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Secrets {
    /// Each is replaced by `[redacted:KIND]`. This goes by patterns, so it can miss one.
    #[default]
    Masked,
    /// Text is as it was recorded.
    Shown,
}

/// The patterns are constants that the tests compile, so there is no error to report.
pub(crate) fn compile(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).unicode(false).build().ok()
}

/// For each rule, whether `text` holds one of its hints. One pass finds them all.
fn hinted_rules(text: &str) -> [bool; RULES.len()] {
    static HINTS: LazyLock<Option<(AhoCorasick, Vec<usize>)>> = LazyLock::new(|| {
        let hints = RULES
            .iter()
            .enumerate()
            .flat_map(|(index, rule)| rule.hints.iter().map(move |hint| (*hint, index)));
        let (hints, rules): (Vec<_>, Vec<_>) = hints.unzip();
        Some((AhoCorasick::builder().ascii_case_insensitive(true).build(hints).ok()?, rules))
    });
    let mut is_hinted = [HINTS.is_none(); RULES.len()];
    if let Some((hints, rules)) = &*HINTS {
        hints.find_overlapping_iter(text).for_each(|hint| is_hinted[rules[hint.pattern()]] = true);
    }
    is_hinted
}

/// Where a secret is, and the name of its rule.
type Finding = (Range<usize>, &'static str);

fn by_rules(text: &str) -> Vec<Finding> {
    static COMPILED: [OnceLock<Option<Regex>>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let (is_hinted, mut found) = (hinted_rules(text), Vec::new());
    for ((rule, compiled), _) in
        RULES.iter().zip(&COMPILED).zip(is_hinted).filter(|(_, is_hinted)| *is_hinted)
    {
        for captures in compiled
            .get_or_init(|| compile(rule.pattern))
            .iter()
            .flat_map(|regex| regex.captures_iter(text.as_bytes()))
        {
            let Some(range) = captures.iter().skip(1).flatten().next().map(|secret| secret.range()) else {
                continue;
            };
            let range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
            if is_secret(rule.name, text, &captures, &text[range.clone()]) {
                found.push((range, rule.name));
            }
        }
    }
    found
}

/// The secrets that show once the colour codes are gone, which `grep` puts between a name and its value.
fn behind_colours(text: &str) -> Vec<Finding> {
    static CODE: LazyLock<Option<Regex>> =
        LazyLock::new(|| compile(&format!(r"(?:\x1b|\\u001[bB]){COLOUR_CODE}")));
    if !text.contains('\x1b') && !text.contains("\\u001") {
        return Vec::new();
    }
    let codes: Vec<_> =
        CODE.iter().flat_map(|it| it.find_iter(text.as_bytes())).map(|it| it.range()).collect();
    // For each code: where it stood in the plain text, and the bytes of all codes up to its end.
    let mut removed = 0;
    let mut cut = |code: &Range<usize>| {
        removed += code.len();
        (code.end - removed, removed)
    };
    let cuts: Vec<_> = codes.iter().map(&mut cut).collect();
    let original =
        |at: usize| at + cuts[..cuts.partition_point(|cut| cut.0 <= at)].last().map_or(0, |cut| cut.1);
    let found = by_rules(&replaced(text, codes.into_iter().map(|code| (code, ""))));
    found
        .into_iter()
        .map(|(range, rule)| (original(range.start)..original(range.end - 1) + 1, rule))
        .collect()
}

/// The secrets in `text`, in order and without overlap.
pub(crate) fn find(text: &str) -> Vec<Finding> {
    let mut found = [by_rules(text), behind_colours(text)].concat();
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by(|(next, _), (kept, _)| {
        let overlaps = next.start < kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    found
}

pub(crate) fn replaced<'a, T: AsRef<str>>(
    text: &'a str,
    replacements: impl IntoIterator<Item = (Range<usize>, T)>,
) -> Cow<'a, str> {
    let (mut result, mut copied) = (String::new(), 0);
    for (range, replacement) in replacements {
        result.extend([text.get(copied..range.start).unwrap_or_default(), replacement.as_ref()]);
        copied = range.end;
    }
    if copied == 0 { text.into() } else { (result + text.get(copied..).unwrap_or_default()).into() }
}

pub(crate) fn mark(rule: &str) -> String {
    format!("[redacted:{rule}]")
}

/// Edits each string of a JSON text, given the key that it is the value of. The result is valid JSON again.
pub(crate) fn edit_json(json: &str, mut edit: impl FnMut(Option<&str>, &str) -> Option<String>) -> String {
    static STRING: LazyLock<Option<Regex>> = LazyLock::new(|| compile(r#"(?s)"(?:[^"\\]|\\.)*""#));
    let mut previous: Option<(String, usize)> = None;
    let edits = STRING.iter().flat_map(|regex| regex.find_iter(json.as_bytes())).filter_map(|literal| {
        let value: String = serde_json::from_slice(literal.as_bytes())
            .unwrap_or_else(|_| String::from_utf8_lossy(literal.as_bytes()).into_owned());
        let key = previous
            .take()
            .filter(|(_, end)| json.get(*end..literal.start()).is_some_and(|between| between.trim() == ":"));
        let edited = edit(key.as_ref().map(|(key, _)| key.as_str()), &value);
        previous = Some((value, literal.end()));
        Some((literal.range(), serde_json::Value::from(edited?).to_string()))
    });
    replaced(json, edits).into_owned()
}

impl Secrets {
    /// Gets the rules ready on another thread, for a command that is about to need them.
    #[doc(hidden)]
    pub fn prepare(self) {
        static STARTED: Once = Once::new();
        if self == Secrets::Masked {
            STARTED.call_once(|| _ = std::thread::Builder::new().spawn(|| hinted_rules("")));
        }
    }

    /// `text`, masked or not.
    pub fn apply(self, text: &str) -> Cow<'_, str> {
        match self {
            Secrets::Masked => {
                replaced(text, find(text).into_iter().map(|(range, rule)| (range, mark(rule))))
            }
            Secrets::Shown => text.into(),
        }
    }

    /// The masked text, if it differs. `key` is the name that it is the value of in JSON.
    pub(crate) fn edit(self, key: Option<&str>, text: &str) -> Option<String> {
        static KEY: LazyLock<Option<Regex>> = LazyLock::new(|| compile(SECRET_KEY));
        let is_secret_key = |key: &str| KEY.as_ref().is_some_and(|regex| regex.is_match(key.as_bytes()));
        // The rules know a header by its name, which JSON keeps apart from its value.
        if let Some(key) = key.filter(|key| HEADERS.iter().any(|header| key.eq_ignore_ascii_case(header))) {
            let lead = format!("{key}: ");
            return self.edit(None, &format!("{lead}{text}"))?.strip_prefix(&lead).map(str::to_owned);
        }
        match self.apply(text) {
            Cow::Owned(masked) => Some(masked),
            _ => (self == Secrets::Masked
                && text.len() >= 4
                && !is_placeholder(text)
                && key.is_some_and(is_secret_key))
            .then(|| mark(ASSIGNMENT)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(text: &str) -> String {
        Secrets::Masked.apply(text).into_owned()
    }

    #[test]
    fn every_rule_masks_its_sample_and_nothing_around_it() {
        for rules::Rule { name, sample, .. } in RULES {
            let text = format!("{}{}{}", sample.before, sample.secret.concat(), sample.after);
            assert_eq!(mask(&text), format!("{}{}{}", sample.before, mark(name), sample.after));
            let raw = mask(
                &serde_json::Value::from(format!("line\n{}", text.trim_start_matches("use "))).to_string(),
            );
            assert!(raw.contains(&mark(name)) && !raw.contains(&sample.secret[1][..3]), "{raw}");
        }
    }

    #[test]
    fn assignments_of_literals_are_masked() {
        let texts = [
            r#"{"password": "two words"}"#,
            r#"apiKey: 'k9f2-aa11-zz'"#,
            "client_secret = 9f8e7d6c5b4a",
            r#"\"api_key\":\"abcdefghij\""#,
        ];
        for text in texts.into_iter().chain([
            "AWS_SECRET_ACCESS_KEY=wJalr/K7MDENG+bPx",
            "https://x.test/?access_token=a1b2c3d4e5f6&page=2",
        ]) {
            assert!(mask(text).contains("[redacted:assignment]"), "{text}");
        }
    }

    #[test]
    fn unquoted_passwords_are_masked_and_code_of_that_shape_is_not() {
        for text in [
            "password=letmein",
            "psql host=db password=letmein dbname=shop",
            "Server=db;Password=letmein;",
            "db:\n  password: letmein\n  port: 5432",
            "db_password = letmein # staging",
            r"spring.datasource.password=letmein\nserver.port=80",
        ] {
            assert!(!mask(text).contains("letmein"), "{text}");
        }
        for text in [
            "password: String,",
            "password = user.password",
            "connect(password=secret, user=name)",
            "password = new_password\n",
            "password: boolean\n",
            "Reset the password: click the link.",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    #[test]
    fn passwords_in_commands_and_unfinished_keys_are_masked() {
        let key = [
            "1→-----BEGIN RSA PRIVATE",
            " KEY-----\n   2→letmeinletmeinletmein\n   3\tletmeinletmeinletmein",
        ];
        for text in [
            "mysql -u app -pletmein shop",
            "sshpass -p letmein ssh db",
            "login --password=letmein",
            &key.concat(),
        ] {
            assert!(!mask(text).contains("letmein"), "{text}");
        }
    }

    #[test]
    fn no_part_of_a_secret_is_left_in_the_usual_ways_to_write_one() {
        let forms = [
            "AWS_SECRET_ACCESS_KEY=/@",
            "DB_PASSWORD='$@'",
            "password: \"%@\"",
            "DB_PASSWORD=Tr0ub&@",
            "DB_PASSWORD=Gh7(@",
            "const apiKey: string = \"@\"",
            "const API_KEY: &str = \"@\"",
            "os.environ[\"API_KEY\"] = \"@\"",
            "password = `@`",
            "STRIPE_API_KEY_PROD=@",
            "DB_PASSWORD_2=@",
            "pass: \"@\"",
            "docker login -u me -p @",
            "aws configure set aws_secret_access_key @",
            "--client-secret @",
            "--password \"two @\"",
            "\x1b[01;31m\x1b[KAPI_KEY\x1b[m\x1b[K=@",
            "API_KEY=\x1b[32m@\x1b[0m",
            "é password: \\u001b[32m'@'",
        ];
        for text in
            forms.map(|form| form.replace('@', "k9Fq2Lm7Xw")).iter().chain([&"db://me:ab/k9Fq@db".into()])
        {
            assert!(!mask(text).contains("k9Fq"), "{text:?}");
        }
        assert_eq!(mask("a\x1b[1mTOKEN\x1b[m=\x1b[1mk9Fq\x1b[m b").matches("redacted").count(), 1);
        for (header, value) in [("Authorization", "Basic k9Fq2Lm7Xw"), ("Cookie", "sid=k9Fq2Lm7Xwk9Fq2Lm7Xw")]
        {
            assert!(!Secrets::Masked.edit(Some(header), value).unwrap().contains("k9Fq"));
        }
    }

    #[test]
    fn hashes_ids_and_code_are_left_alone() {
        for text in [
            "commit 3f602d14c0ffee3f602d14c0ffee3f602d14c0ff and session 03ce845f-8c1c-45a5-a3f6-0314463c8387",
            "let token = next_token(); password: String, secret = os.environ[\"SECRET\"]; token == other",
            "max_tokens: 4096000000, \"input_tokens\":123456789012, token_count=1234567890",
            "GITHUB_TOKEN=$GITHUB_TOKEN API_KEY=<your key> token: ${{ secrets.TOKEN }} PWD=/work/shop",
            "--api-key requires a model; SECRET_KEY=sk-... apiKey: \"SHOP_API_KEY\" CACHE_KEY=build-linux-2",
            "mysql -u app -p shop_production; mysql --port=330600 && mkdir -p something",
            "--- PASS: TestCart2 DB_PASSWORD=${Vault2:-x} TOKEN=$(cat Key2) CREDENTIALS=/etc/Key2.json token: Token = lex()",
            "--pass: #22c55e; client_secret: env.OAUTH2_CLIENT_SECRET,",
            "a task-list-of-many-many-things-to-do, the sk-learn-compatible-estimator-api, https://example.com:8080/a@b",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    #[test]
    fn json_stays_json() {
        let masked = edit_json(
            r#"{"password":"hunter2","command":"export API_TOKEN=\"a1b2c3d4e5\"\nls"}"#,
            |key, text| Secrets::Masked.edit(key, text),
        );
        let expected = serde_json::json!({"password": "[redacted:assignment]", "command": "export API_TOKEN=\"[redacted:assignment]\"\nls"});
        assert_eq!(serde_json::from_str::<serde_json::Value>(&masked).unwrap(), expected);
    }
}
