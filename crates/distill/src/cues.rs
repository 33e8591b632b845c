//! Words that hint at what a sentence does. A session in a language that is not listed here loses only labels.

use std::sync::LazyLock;

use regex::Regex;

/// A pattern for text in lower case, in which `<` and `>` are the start and the end of a word.
pub(crate) struct Cue(LazyLock<Option<Regex>>);

/// ASCII classes keep these quick to compile, which every command that briefs has to do.
fn compile(pattern: &str) -> Option<Regex> {
    let pattern = pattern.replace(['<', '>'], r"(?-u:\b)");
    Regex::new(
        &pattern
            .replace(r"\w", r"(?-u:\w)")
            .replace(r"\d", "[0-9]")
            .replace(r"\W", r"[^a-z0-9\u{c0}-\u{1fff}\u{3040}-\u{d7af}]"),
    )
    .ok()
}

macro_rules! cue {
    ($($pattern:literal)+) => {
        Cue(LazyLock::new(|| compile(concat!($($pattern),+))))
    };
}

/// A change of direction, near the start of a turn.
static PIVOT: Cue = cue!(
    r"^\W*((oh|ah|ok|okay|hm+|but|no)\W+)*(wait|stop|actually|hold on|hang on|nope|no[,.!]|nein|non[,.]|нет|não[,.]|아니)(\W|$)"
    r"|step back|second thoughts?|scratch that|never ?mind|changed? (my mind|of plan)|forget (that|it|about)|start over"
    r"|different approach|let'?s not|not what i|warte|doch nicht|espera,|en realidad|mejor no|attends|en fait|na verdade"
    r"|подожди|стоп|等等|等一下|不对|算了|换个|待って|やっぱり|いや、|잠깐"
);

/// The last attempt did not work.
pub(crate) static COMPLAINT: Cue = cue!(
    r"<(still|same (error|thing|issue|problem)|again|broken|fail(s|ed|ing)?|error|traceback|(not|n'?t) work)"
    r"|immer noch|sigue|todavía|toujours|ainda|всё ещё|все еще|还是|不行|报错|まだ|여전히"
);

/// A command that builds or tests.
pub(crate) static CHECK: Cue = cue!(
    r"(^|[;&|(] *)(\w+=\S* +)*(\S*/)?(make|just|ninja|cmake|ctest|bazel|gradlew?|mvn|tox|nox|pytest|jest|vitest|rspec|phpunit|tsc|mypy|ruff|eslint|golangci-lint|xcodebuild"
    r"|(cargo|go|dotnet|swift|zig|mix|deno|flutter|docker|rake) (\S+ )?(test|nextest|build|check|clippy|vet)|(npm|pnpm|yarn|bun|npx|uv|poetry|python3?|node|bundle) (\S+ ){0,3}(\S*[/:])?(py|vi|unit|type)?(test|build|lint|check|tsc|verify|jest)(:\S+)?"
    r"|\S*(test|build|check)\S*\.sh)( |$)"
);

impl Cue {
    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

/// Whether a turn of the person changes direction. "No, still broken" does not.
pub(crate) fn is_pivot(turn: &str) -> bool {
    let start = turn[..turn.floor_char_boundary(200)].to_lowercase();
    let rest = start.trim_start_matches("nope").trim_start_matches("no");
    PIVOT.is_in(&start) && (!COMPLAINT.is_in(&start) || PIVOT.is_in(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cue_compiles() {
        assert!([&PIVOT, &COMPLAINT, &CHECK].iter().all(|cue| cue.0.is_some()));
    }

    #[test]
    fn pivots_are_told_from_complaints() {
        for turn in [
            "no, actually use SQLite",
            "Wait. Why two tables?",
            "ok, let's step back",
            "No, use the other one",
            "等等，换个方案",
        ] {
            assert!(is_pivot(turn), "{turn}");
        }
        for turn in [
            "no, still broken",
            "waiting for the build",
            "now add the tests",
            "nothing else",
            "it actually works",
        ] {
            assert!(!is_pivot(turn), "{turn}");
        }
    }
}
