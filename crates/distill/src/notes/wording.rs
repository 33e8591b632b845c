//! The grammar of refusing, conceding and putting off, matched against lower case.
//!
//! Where a sentence stands and what it answers decides whether it is looked at; these only tell which of those
//! sentences it is. They know English well and other languages little.

use crate::cues::{Cue, cue};

/// A whole reply, or its start, that accepts.
pub(super) static YES: Cue = cue!(
    r"^\W*(yes|yeah|yep|yup|y|ok|okay|sure|agreed|go ahead|go for it|do it|do that|do both|do all|please do|sounds good"
    r"|proceed|lgtm|approved|ja|oui|sí|sim|да|是|好|可以|はい|네)($|[^a-z])"
);

/// Or declines.
pub(super) static NO: Cue = cue!(
    r"^\W*(no|nope|nah|no thanks|not now|not yet|not needed|no need|don't|do not|never|skip (it|that|this)|leave (it|that|them)"
    r"|nein|non|não|нет|不用|不要|いいえ|아니요?)($|\s*[,.!;:—–，。-]| for now| thank)"
);

/// The person does not want something.
pub(super) static REFUSAL: Cue = cue!(
    r"<(i|we)> (\w+ ){0,2}(don't|dont|do not|no longer|won't|never|shouldn't) (think (we|i|it|that) (\w+ )?)?(really |even )?"
    r"(need|want|like|use|care|support|see the (point|need))>"
    r"|<no (need|point|reason) (to|for|in|of)>|<(not|no longer|n't) (needed|necessary|required|worth|wanted)>"
    r"|(^|[,;:] |<(but|and|please|so|just|also) )(do not|don't|dont|never|stop) (\w+ing>|(?:[a-z]+ ){1,}[a-z`])"
    r"|<(let's|lets|we should|i'd rather|better) not>|<rather than>|<(overkill|over-?engineer\w*|over ?complicated|too (complex|complicated|hacky|heavy))>"
    r"|(n't| not) (\w+ )?(seem to )?make sense|(n't| not) (the |an? )?(right|appropriate|correct|good) \w+"
    r"|<not what i>|nicht nötig|brauchen wir nicht|no quiero|no hace falta|pas besoin|je ne veux pas|не нужн|не надо|不要|不用|不需要|不要です"
);

/// A "not" that only asks for care, or owns to doubt.
pub(super) static MERE_CAUTION: Cue = cue!(
    r"<(don't|dont|do not|never) (forget|worry|hesitate|know|understand|mind|see|think (it|that|so)|have|get|remember)>|<not sure>"
);

/// One thing in place of another.
pub(super) static REPLACEMENT: Cue = cue!(
    r"<instead>|, not \w|^not \w|<(use|want|be|just) [^,.?]{1,50} not (an? |the |to |in )?\w|<(switch|move|go back) (\w+ )?(from|away from)>"
    r"|stattdessen|anstatt|en (lugar|vez) de|au lieu de|plutôt que|вместо|而不是|改用|ではなく|대신"
);

/// A sentence that says what to do, and not what happens.
pub(super) static DIRECTIVE: Cue = cue!(
    r"^(\w+[,.] )?((just|please|also|and|but|so|then|now|actually|instead),? )*(use|go|make|do|keep|put|try|switch|move|call|name|create|write|store|stick|not)>"
    r"|<(let's|lets|should|shouldn't|can we|could we|can you|i want|we want|i'd|i prefer|i favou?r|we need|needs to|must|please)>|[^\x00-\x7f]{2}"
);

/// An order to take something away, followed by its name.
pub(super) static REMOVAL: Cue = cue!(
    r"(^|[,;] |<(and|just|let's|lets|should|please|actually|can|so|then|we) )(remove|drop|skip|scrap|ditch|abandon|forget( about)?|get rid of|revert|undo|roll ?back)>"
);

pub(super) static UNDOING: Cue =
    cue!(r"<(revert|undo|roll ?back|put (it|that) back|go back to)>|rückgängig|deshaz|откат|撤销|回滚");

/// The person doubts what is there.
pub(super) static CHALLENGE: Cue = cue!(
    r"<why (do|are|is|did|does|would|not)\w*>|<(shouldn't|aren't|isn't|wouldn't) (we|it|that|this|they)>|<i thought>|<what's the (point|purpose)>"
    r"|<are you (sure|confident)>|<don't understand>|<do we (\w+ )?need>"
);

/// How a reply begins that gives in.
pub(super) static CONCESSION: Cue = cue!(
    r"<you('re| are| were) (\w+ )?(right|correct)>|^\W*(yes\W+)?(agreed|i agree|good (catch|point|call|correction)|fair|right|correct|my mistake)>"
    r"|<i (was wrong|misread|misapplied|misunderstood|shouldn't have|should not have)>|du hast recht|tienes razón|vous avez raison|вы правы|你说得对"
);

/// The agent takes something back or away.
pub(super) static WITHDRAWAL: Cue = cue!(
    r"<(remov(e|ed|ing)|drop(ped|ping)?|revert(ed|ing)?|cut(ting)?|replac(e|ed|ing)|instead of|rather than|no longer|is gone|redundant|unnecessary)>"
    r"|<(should|would|will|do|does|is|are)( not|n't)>|<won't>|, not \w"
);

/// The agent advises against something, or has given it up.
pub(super) static ADVICE_AGAINST: Cue = cue!(
    r"<(advise|recommend|decided|argue) against>|<i('d| would)( not|n't) (\w+ )?(adopt|add|use|recommend|make|bring|introduce|copy|put|build)>"
    r"|<(ruled out|was the wrong|bad idea|i rejected|i reverted|reverted (the|my)|already tried)>"
);

/// A heading over what was considered and not chosen.
pub(super) static ALTERNATIVES: Cue = cue!(
    r"^(alternatives?|(options|approaches|alternatives) (considered|rejected)|rejected|non-?goals?|not doing|what (i|we)('re| are|'m| am)? (\w+ )?not (do|doing)>|why not>|considered)"
);

/// A heading over what is left to do.
pub(super) static LEFT_TO_DO: Cue = cue!(
    r"^((suggested|recommended|possible|optional|known|still|some|the|two|three|one|what's|what) ){0,2}"
    r"(next( steps?)?\W*$|next steps?|remaining|remains|left (to do|open|out)|left\W*$|to ?dos?\W*$|follow[- ]?ups?|open (questions?|items?|issues?|points?)"
    r"|not (yet )?(done|included|implemented|addressed|covered|fixed|verified)|outstanding|pending|blockers?|limitations?)|nächste schritte|próximos pasos|下一步|待办"
);

/// A heading over what is put off for good.
pub(super) static PUT_OFF: Cue = cue!(
    r"^(deferred|postponed|future|later|out of scope|for later|nice to have|backlog)|<(deferred|for later|future (work|improvements?|enhancements?))>"
);

/// Something is put off beyond this session.
pub(super) static DEFERRAL: Cue = cue!(
    r"<(for later|(as|for|in|to|worth|possible|separate) (a )?follow-?up($|[^ ]| (pr|issue|ticket|task|work|change|if|to|for|in|once|when|after))|(separate|own|later|future|another) (pr|issue|ticket|task|change|day|time)|out of scope"
    r"|(i|we)('ve| have)? deferred|deferred (until|for|from|as|to (a|the next|later))|deferring|defer (it|that|this)|postponed?|worth (\w+ ){1,6}(separately|later)|(do|handle|fix|add|revisit|tackle) (\w+ ){0,3}(later|tomorrow)|not (right )?now"
    r"|left (\w+ ){0,4}(open|unfixed))>|später|más tarde|plus tard|позже|以后再|後で"
);

/// A ticket was opened, or is asked for.
pub(super) static TICKET: Cue = cue!(
    r"<(creat(e|ed)|fil(e|ed)|opened|open an?|rais(e|ed)|logged)> (an? |the |new |follow-?up |github |tracking |separate )*(issues?|tickets?|beads?|bugs?|stor(y|ies))>"
);

/// Something is not done.
pub(super) static UNDONE: Cue = cue!(
    r"<(not yet|yet to|untested|unverified|unresolved|unfixed|still (open|needs?|missing|to do|fails?|failing|pending|blocked)|remains? (open|blocked|to be|unfixed|a gap)"
    r"|the (only )?remaining [^.]{0,60}(is|are)|next (step|ready)|known (issue|limitation|gap))>"
    r"|(n't| not) (been |yet )?(tested|verified|implemented|started|fixed|addressed|run)>|(n't| not) [^.]{3,80} yet>"
    r"|<i (did not|didn't|could not|couldn't|haven't|have not|was unable to|wasn't able to) (test|verify|implement|fix|start|spawn|add|finish|check|reproduce)>"
    r"|<(you'll|you will|you still|you) need to>|noch offen|pendiente|reste à|осталось|尚未|未対応"
);

/// Work that is finished and not delivered, or still going on elsewhere. It is true only for a while.
pub(super) static UNDELIVERED: Cue = cue!(
    r"<un(pushed|committed|merged)>|(n't| not|nothing( is| was)?) (been |yet )?(pushed|committed|merged|deployed|released)>"
    r"|<still (running|watching|working|in progress)>|<in the background>|<will report back>|<(awaiting|waiting (for|on)|ready for (review|approval))>"
    r"|<(worker|agent)s? (is|are) (now )?(spawned|running|researching|working)>"
);

/// Such as "nothing is left uncommitted".
pub(super) static NOTHING_LEFT: Cue = cue!(r"<(nothing|no) (\w+ ){0,3}un\w+ed>");

pub(super) static PULL_REQUEST: Cue =
    cue!(r"/pull/\d+|/merge_requests/\d+|<(opened|created) (a |the |draft )*(pr|pull request) #?\d+");

/// The agent offers to do something.
pub(super) static OFFER: Cue = cue!(
    r"<(want me to|shall i|should i|would you like|do you want|say the word|if you want|if you'd like|let me know if you)>"
);

/// An offer to hand in what is finished.
pub(super) static DELIVERY: Cue =
    cue!(r"<(i|me to|to) (\w+ and )?(commit|push|open (a|the) (pr|pull request))>|<not pushed>");

/// An option that only lets the agent go on.
pub(super) static APPROVAL: Cue = cue!(r"^(yes, )?(looks good|lgtm|proceed|approved?|go ahead|continue)>");

/// Something is done.
pub(super) static DONE: Cue = cue!(
    r"<(done|added|fixed|implemented|merged|pushed|committed|removed|updated|created|completed?|finished|resolved|closed|landed|built|wrote|written|verified|passe[sd]|deleted|replaced|addressed|now)>"
);

/// The person lays something down.
pub(super) static RESOLVE: Cue = cue!(
    r"<(let's|lets) (use|go with|keep|make|stick|call|start with|switch)>|<go (ahead )?with>|<i (prefer|favou?r|decided|choose)>|<we (should|must|want|will|do) \w"
    r"|<i want (\w+ ){1,8}to be>|<(should|must|needs to) (always|never|only|be)>|<(always|never) \w+ \w|^(use|keep|only|stick)>"
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        let all = [
            &YES,
            &NO,
            &REFUSAL,
            &MERE_CAUTION,
            &REPLACEMENT,
            &DIRECTIVE,
            &REMOVAL,
            &UNDOING,
            &CHALLENGE,
            &CONCESSION,
            &WITHDRAWAL,
            &ADVICE_AGAINST,
            &ALTERNATIVES,
            &LEFT_TO_DO,
            &PUT_OFF,
            &DEFERRAL,
            &TICKET,
            &UNDONE,
            &UNDELIVERED,
            &PULL_REQUEST,
            &OFFER,
            &NOTHING_LEFT,
            &APPROVAL,
            &DELIVERY,
            &DONE,
            &RESOLVE,
        ];
        assert!(all.iter().all(|cue| cue.is_valid()));
    }
}
