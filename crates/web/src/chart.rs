//! Sessions over time. A bar is a day, a week, a month or a year of the calendar.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use maud::{Markup, html};
use xscript_query::{Archive, Session, State};
use xscript_text::units::count;

use crate::filters::Filters;

const MOST_BARS: usize = 36;
const FEWEST_BARS: usize = 12;

#[derive(Clone, Copy)]
enum Unit {
    Day,
    Week,
    Month,
    Year,
}

impl Unit {
    fn first_day(self, within: Date) -> Date {
        match self {
            Unit::Day => within,
            Unit::Week => within.saturating_sub(i64::from(within.weekday().to_monday_zero_offset()).days()),
            Unit::Month => within.first_of_month(),
            Unit::Year => within.first_of_year(),
        }
    }

    fn last_day(self, first: Date) -> Date {
        match self {
            Unit::Day => first,
            Unit::Week => first.saturating_add(6.days()),
            Unit::Month => first.last_of_month(),
            Unit::Year => first.last_of_year(),
        }
    }

    /// The first days of its bars, from the one that holds `end` backwards.
    fn back_from(self, end: Date) -> impl Iterator<Item = Date> {
        std::iter::successors(Some(self.first_day(end)), move |first| {
            Some(self.first_day(first.yesterday().ok()?))
        })
    }

    fn name(self) -> &'static str {
        ["day", "week", "month", "year"][self as usize]
    }
}

struct Bar {
    first: Date,
    last: Date,
    counts: [usize; State::ALL.len()],
}

impl Bar {
    fn total(&self) -> usize {
        self.counts.iter().sum()
    }

    fn description(&self) -> String {
        let counts = State::ALL.iter().zip(self.counts).filter(|(_, count)| *count > 0);
        let counts: Vec<String> = counts.map(|(state, count)| format!("{count} {}", state.name())).collect();
        let days = if self.first == self.last {
            self.last.to_string()
        } else {
            format!("{} to {}", self.first, self.last)
        };
        format!("{days}: {}", counts.join(", "))
    }
}

fn days_of(archive: &Archive, session: &Session) -> Result<BTreeSet<Date>> {
    let zone = xscript_text::units::zone();
    let day = |time: Timestamp| zone.to_datetime(time).date();
    let mut days = BTreeSet::from([day(session.updated)]);
    if !days.contains(&day(session.started)) {
        let minutes = archive.active_minutes(session)?.into_iter().map(day);
        days.extend(minutes.filter(|it| (day(session.started)..day(session.updated)).contains(it)));
    }
    Ok(days)
}

/// Oldest first. A session counts in each bar that has one of its `days`, as it does for a filter on those.
fn bars(sessions: &[&Session], days: &[BTreeSet<Date>]) -> Option<(Unit, Vec<Bar>)> {
    let (start, end) = (*days.iter().flatten().min()?, *days.iter().flatten().max()?);
    let needed = |unit: Unit| {
        unit.back_from(end).take(MOST_BARS).position(|first| first <= start).map(|last| last + 1)
    };
    let fitting = [Unit::Day, Unit::Week, Unit::Month, Unit::Year]
        .into_iter()
        .find_map(|unit| Some((unit, needed(unit)?)));
    // A date of 1970 must not flatten the rest.
    let (unit, number) = fitting.unwrap_or((Unit::Month, MOST_BARS));
    let bar = |first: Date| {
        let last = unit.last_day(first);
        let within =
            || sessions.iter().zip(days).filter(|(_, days)| days.range(first..=last).next().is_some());
        Bar {
            first,
            last,
            counts: State::ALL.map(|state| within().filter(|(it, _)| it.state == state).count()),
        }
    };
    let mut bars: Vec<Bar> = unit.back_from(end).take(number.max(FEWEST_BARS)).map(bar).collect();
    bars.reverse();
    Some((unit, bars))
}

/// Of the sessions that pass all but the dates of `filters`, which only mark their bars. A bar leads to `page`.
pub(crate) fn render(archive: &Archive, all: &[Session], filters: &Filters, page: &str) -> Result<Markup> {
    let (dated, undated) = (filters.filter(all)?, filters.at_any_time().filter(all)?);
    let sessions = filters.shown(archive.passing(&undated, all)?);
    let days: Vec<_> = sessions.iter().map(|session| days_of(archive, session)).collect::<Result<_>>()?;
    let Some((unit, bars)) = bars(&sessions, &days) else { return Ok(html! {}) };
    let tallest = bars.iter().map(Bar::total).max().unwrap_or(0).max(1);
    let is_chosen = |bar: &Bar| {
        let noon = |day: Date| xscript_text::units::zone().to_timestamp(day.at(12, 0, 0, 0));
        let mut days = bar.first.series(1.day()).take_while(|day| *day <= bar.last);
        days.any(|day| noon(day).is_ok_and(|noon| dated.includes(noon)))
    };
    let in_state = |state: State| sessions.iter().filter(|session| session.state == state).count();
    let label = |index: usize, bar: &Bar| match unit {
        Unit::Year => Some(bar.first.strftime("%Y").to_string()),
        _ if !index.is_multiple_of(3) || index + 1 == bars.len() => None,
        Unit::Month => Some(bar.first.strftime("%b %Y").to_string()),
        Unit::Day | Unit::Week => Some(bar.first.strftime("%-d %b").to_string()),
    };
    let year = bars.last().filter(|_| matches!(unit, Unit::Day | Unit::Week)).map(|bar| bar.last.year());
    Ok(html! {
        figure.chart {
            figcaption {
                span { "Sessions by " (unit.name()) @if let Some(year) = year { ", ending in " (year) } ", at most " (count(tallest, "session")) }
                @for state in State::ALL { @if in_state(state) > 0 { span.key.(state.name()) { (in_state(state)) " " (state.name()) } } }
            }
            div.bars { ol {
                @for (index, bar) in bars.iter().enumerate() {
                    li.outside[!is_chosen(bar)] {
                        @if bar.total() > 0 {
                            a href={ (page) (filters.between(bar.first, bar.last).on_page(0)) } title=(bar.description()) aria-label=(bar.description()) {
                                svg viewBox={ "0 0 1 " (tallest) } preserveAspectRatio="none" aria-hidden="true" {
                                    @for (level, state) in State::ALL.iter().enumerate() {
                                        @let top = tallest - bar.counts[..=level].iter().sum::<usize>();
                                        rect.(state.name()) y=(top) width="1" height=(bar.counts[level]) {}
                                    }
                                }
                            }
                        }
                        @if let Some(label) = label(index, bar) { span { (label) } }
                    }
                }
            } }
        }
    })
}
