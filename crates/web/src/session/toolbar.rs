//! The ways through a long session. `site.js` gives each its key.

use maud::{Markup, html};

/// Addresses. One that is missing has nowhere to lead.
pub(super) struct Toolbar {
    /// Where the reader is.
    pub place: String,
    pub start: String,
    pub earlier: Option<String>,
    pub later: Option<String>,
    pub end: String,
    /// The nearest turns of the person that are not on this page.
    pub turn_before: Option<String>,
    pub turn_after: Option<String>,
}

impl Toolbar {
    pub(super) fn above(&self, more: &Markup) -> Markup {
        html! {
            nav.toolbar aria-label="Way through the session" {
                a href=(self.start) data-key="g" title="Key: g" { "Start" }
                @if let Some(earlier) = &self.earlier { a rel="prev" href=(earlier) data-key="[" title="Key: [" { "← Earlier" } }
                @if let Some(later) = &self.later { a rel="next" href=(later) data-key="]" title="Key: ]" { "Later →" } }
                a href=(self.end) data-key="G" title="Key: G" { "End" }
                button type="button" data-turn="-1" data-beyond=[&self.turn_before] data-key="p" title="Key: p" { "↑ Previous turn" }
                button type="button" data-turn="1" data-beyond=[&self.turn_after] data-key="n" title="Key: n" { "↓ Next turn" }
                button type="button" data-expand data-key="e" title="Key: e" aria-pressed="false" { "Expand all" }
                (more)
                span.faint { (self.place) span #turn {} }
            }
        }
    }

    pub(super) fn below(&self) -> Markup {
        html! {
            nav #end .pages aria-label="Pages" {
                @if let Some(earlier) = &self.earlier { a rel="prev" href=(earlier) { "← Earlier" } }
                span.faint { (self.place) @if self.later.is_none() { ". This is the end." } }
                @if let Some(later) = &self.later { a rel="next" href=(later) { "Later →" } }
            }
        }
    }
}
