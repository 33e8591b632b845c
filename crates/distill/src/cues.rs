//! Words that hint at what a sentence does. They only label and nudge: selection goes by position, so a session in
//! a language that is not listed here loses labels and little else.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

pub(crate) struct Cue(LazyLock<Option<Regex>>);

macro_rules! cue {
    ($($pattern:literal)+) => {
        Cue(LazyLock::new(|| RegexBuilder::new(concat!($($pattern),+)).case_insensitive(true).build().ok()))
    };
}

/// A change of direction, near the start of a turn.
pub(crate) static PIVOT: Cue = cue!(
    r"^\W*((oh|ah|ok|okay|hm+|but|no)\W+)*(wait|stop|actually|hold on|hang on|nope|no[,.!]|nein|non[,.]|нет|não[,.]|아니)(\W|$)"
    r"|step back|second thoughts?|scratch that|never ?mind|changed? (my mind|of plan)|forget (that|it|about)|start over"
    r"|different approach|let'?s not|not what i|warte|doch nicht|espera,|en realidad|mejor no|attends|en fait|na verdade"
    r"|подожди|стоп|等等|等一下|不对|算了|换个|待って|やっぱり|いや、|잠깐"
);

/// The last attempt did not work.
pub(crate) static COMPLAINT: Cue = cue!(
    r"(?-u:\b)(still|same (error|thing|issue|problem)|again|broken|fail(s|ed|ing)?|error|traceback|(not|n'?t) work)"
    r"|immer noch|sigue|todavía|toujours|ainda|всё ещё|все еще|还是|不行|报错|まだ|여전히"
);

/// Something was turned down or put off.
pub(crate) static REJECTION: Cue = cue!(
    r"(?-u:\b)(reject(ed)?|ruled out|decided against|defer(red)?|postponed?|out of scope|not (now|worth)|for later|let'?s not"
    r"|(don'?t|do not) (want|need|use|add|like)|no need (to|for)|won'?t (do|fix)|abandon(ed)?|shelved?|skip (that|this|it))(?-u:\b)"
    r"|später|más tarde|plus tard|не нужно|не надо|不要|不用|以后再|後で|不要です"
);

/// Something is left to do.
pub(crate) static OPEN: Cue = cue!(
    r"(?-u:\b)(todo|not yet|follow-?ups?|remaining|next steps?|untested|not (been )?(tested|verified|done|implemented|committed|pushed)"
    r"|still (open|needs?|missing|to do)|left (open|to do))(?-u:\b)|noch offen|pendiente|reste à|осталось|待办|尚未|未対応"
);

/// A choice or its reason.
pub(crate) static REASONING: Cue = cue!(
    r"(?-u:\b)(instead|rather than|not|no|never|because|root cause|decided|chose|drop(ped)?|recommend|wrong|actually|revert(ed)?"
    r"|unless|only|but)(?-u:\b)|n't|stattdessen|weil|nicht|porque|en lugar|parce que|plutôt|потому что|вместо|因为|而不是|ではなく"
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
        assert!([&PIVOT, &COMPLAINT, &REJECTION, &OPEN, &REASONING].iter().all(|cue| cue.0.is_some()));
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
