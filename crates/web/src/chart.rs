//! Sessions over time, by the day of their last turn.

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use maud::{Markup, html};
use xscript_query::{Session, State};

use crate::filters::Filters;
use crate::frame::count;

const MOST_BARS: i64 = 70;
const FEWEST_BARS: i64 = 28;
const STATES: [State; 4] = [State::Present, State::Shrunk, State::Pruned, State::Elsewhere];

struct Bar {
    first: Date,
    last: Date,
    counts: [usize; STATES.len()],
}

/// The bars, oldest first, and the days that each covers.
fn bars(sessions: &[&Session]) -> Option<(Vec<Bar>, i64)> {
    let zone = TimeZone::system();
    let days: Vec<Date> = sessions.iter().map(|session| zone.to_datetime(session.updated).date()).collect();
    let end = *days.iter().max()?;
    let age = |day: Date| day.duration_until(end).as_hours() / 24;
    let span = age(*days.iter().min()?) + 1;
    let width = if span <= MOST_BARS { 1 } else { (span + 7 * MOST_BARS - 1) / (7 * MOST_BARS) * 7 };
    let before = |days: i64| end.saturating_sub(days.days());
    let bar = |index| Bar {
        first: before((index + 1) * width - 1),
        last: before(index * width),
        counts: [0; STATES.len()],
    };
    let mut bars: Vec<Bar> = (0..((span + width - 1) / width).max(FEWEST_BARS)).map(bar).collect();
    for (session, day) in sessions.iter().zip(days) {
        bars.get_mut(usize::try_from(age(day) / width).ok()?)?.counts
            [STATES.iter().position(|it| *it == session.state)?] += 1;
    }
    bars.reverse();
    Some((bars, width))
}

pub(crate) fn render(sessions: &[&Session], filters: &Filters) -> Markup {
    let Some((bars, width)) = bars(sessions) else { return html! {} };
    let tallest = bars.iter().map(|bar| bar.counts.iter().sum()).max().unwrap_or(1);
    let total = |state: usize| bars.iter().map(|bar| bar.counts[state]).sum::<usize>();
    let describe = |bar: &Bar| {
        let counts = STATES
            .iter()
            .zip(bar.counts)
            .filter(|(_, count)| *count > 0)
            .map(|(state, count)| format!("{count} {}", state.name()));
        let days = if width == 1 { bar.last.to_string() } else { format!("{} to {}", bar.first, bar.last) };
        format!("{days}: {}", counts.collect::<Vec<_>>().join(", "))
    };
    let link = |bar: &Bar| {
        let mut filters = filters.clone();
        filters.since = bar.first.to_string();
        filters.until = bar.last.to_string();
        filters.on_page(0)
    };
    html! {
        figure.chart {
            figcaption {
                span { "Sessions by " @match width { 1 => "day", 7 => "week", days => { (days / 7) " weeks" } } ", up to " (count(tallest, "session")) }
                @for (index, state) in STATES.iter().enumerate() {
                    @if total(index) > 0 { span.key.(state.name()) { (total(index)) " " (state.name()) } }
                }
            }
            svg viewBox={ "0 0 " (bars.len()) " " (tallest) } preserveAspectRatio="none" {
                @for (x, bar) in bars.iter().enumerate().filter(|(_, bar)| bar.counts.iter().any(|count| *count > 0)) {
                    a href=(link(bar)) tabindex="-1" {
                        title { (describe(bar)) }
                        @for (index, state) in STATES.iter().enumerate() {
                            @let top = tallest - bar.counts[..=index].iter().sum::<usize>();
                            rect.(state.name()) x=(x) y=(top) width="0.8" height=(bar.counts[index]) {}
                        }
                    }
                }
            }
            div.axis { @for index in [0, bars.len() / 2, bars.len() - 1] { span { (bars[index].last) } } }
        }
    }
}
