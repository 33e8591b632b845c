//! Columns that fit the terminal.

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};

const GAP: &str = "  ";
/// Optional columns go before the last one is cut shorter than this.
const LEAST_FOR_LAST: usize = 24;

pub struct Column {
    title: &'static str,
    alignment: Alignment,
    /// The highest goes first when the terminal is narrow; zero never goes.
    expendable: u8,
    is_folded: bool,
}

impl Column {
    pub fn left(title: &'static str) -> Column {
        Column { title, alignment: Alignment::Left, expendable: 0, is_folded: false }
    }

    pub fn right(title: &'static str) -> Column {
        Column { alignment: Alignment::Right, ..Column::left(title) }
    }

    pub fn expendable(self, expendable: u8) -> Column {
        Column { expendable, ..self }
    }

    /// For a last column that must be read whole: it goes on in the next line, and is not cut.
    pub fn folded(self) -> Column {
        Column { is_folded: true, ..self }
    }
}

/// The width to fit: `COLUMNS`, or else that of the terminal. A pipe has none.
pub fn screen_width() -> Option<usize> {
    let stated =
        std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|&columns| columns > 0);
    stated.or_else(|| Term::stdout().size_checked().map(|(_, columns)| columns.into()))
}

/// Lays out cells that are already safe to print. The last column takes the room that is left.
pub fn render<const N: usize>(
    columns: &[Column; N],
    body: &[[String; N]],
    width: Option<usize>,
) -> Vec<String> {
    let has_titles = columns.iter().any(|column| !column.title.is_empty());
    let titles = has_titles.then(|| {
        columns.each_ref().map(|column| {
            if column.title.is_empty() { String::new() } else { style(column.title).dim().to_string() }
        })
    });
    let rows = || titles.iter().chain(body);
    let widths: [usize; N] =
        std::array::from_fn(|index| rows().map(|row| measure_text_width(&row[index])).max().unwrap_or(0));
    let mut shown: Vec<usize> = (0..N).filter(|&index| widths[index] > 0).collect();
    let room_before_last = |shown: &[usize]| -> usize {
        shown.iter().filter(|&&index| index < N - 1).map(|&index| widths[index] + GAP.len()).sum()
    };
    let whole_last = widths.last().copied().unwrap_or(0);
    // A column that says the same in every row is worth less than the end of the last one.
    let is_constant = |index: usize| body.len() > 1 && body.iter().all(|row| row[index] == body[0][index]);
    let is_in_the_way = |index: usize, shown: &[usize]| {
        let last = if is_constant(index) { whole_last } else { whole_last.min(LEAST_FOR_LAST) };
        columns[index].expendable > 0 && width.is_some_and(|width| room_before_last(shown) + last > width)
    };
    while let Some(&dropped) = shown
        .iter()
        .filter(|&&index| is_in_the_way(index, &shown))
        .max_by_key(|&&index| (is_constant(index), columns[index].expendable))
    {
        shown.retain(|&index| index != dropped);
    }
    let before_last = room_before_last(&shown);
    let is_folded = columns.last().is_some_and(|column| column.is_folded);
    let line = |row: &[String; N]| {
        let cells: Vec<_> = shown
            .iter()
            .map(|&index| pad_str(&row[index], widths[index], columns[index].alignment, None))
            .collect();
        let line = cells.join(GAP);
        match width {
            Some(width) if is_folded => fold(line.trim_end(), before_last.min(width / 4 * 3), width),
            _ => truncate_str(line.trim_end(), width.unwrap_or(usize::MAX), "…").into_owned(),
        }
    };
    rows().map(line).collect()
}

fn fold(line: &str, indent: usize, width: usize) -> String {
    let indent = " ".repeat(indent);
    let options = textwrap::Options::new(width).subsequent_indent(&indent);
    textwrap::fill(line, options.wrap_algorithm(textwrap::WrapAlgorithm::FirstFit))
}
