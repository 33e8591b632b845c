//! A window of lines.

use std::str::FromStr;

const AROUND: u64 = 5;

/// Some physical lines of one file, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// The first of them.
    pub first: u64,
    /// The last of them, which may be past the end of the file.
    pub last: u64,
}

impl Window {
    /// From one line to another, or from the start or to the end. `None` if that leaves no line.
    pub fn between(first: Option<u64>, last: Option<u64>) -> Option<Window> {
        let window = Window { last: last.unwrap_or(u64::MAX), ..Window::from_line(first.unwrap_or(1)) };
        (window.first <= window.last).then_some(window)
    }

    /// From a line to the end.
    pub fn from_line(first: u64) -> Window {
        Window { first: first.max(1), last: u64::MAX }
    }

    /// A cited line with its neighbours.
    pub fn around(line: u64) -> Window {
        Window { last: line.saturating_add(AROUND), ..Window::from_line(line.saturating_sub(AROUND)) }
    }
}

/// Reads `120-140`, `120-`, `-140` or `120`.
impl FromStr for Window {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Window, &'static str> {
        const ADVICE: &str = "give lines from 1 up, such as 120-140";
        let number = |text: &str| match text.trim() {
            "" => Ok(None),
            digits => digits.parse().ok().filter(|&line| line > 0).map(Some).ok_or(ADVICE),
        };
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Window::between(number(first)?, number(last)?).ok_or(ADVICE)
    }
}
