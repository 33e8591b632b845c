//! Fisher's exact test, which suits a handful of runs.

fn log_choose(all: usize, chosen: usize) -> f64 {
    (0..chosen).map(|index| ((all - index) as f64 / (index + 1) as f64).ln()).sum()
}

/// How often dealing the same results at random gives two arms at least this uneven, either way round.
/// Each arm is its hits and its runs.
pub fn of_split((a_hits, a_runs): (usize, usize), (b_hits, b_runs): (usize, usize)) -> f64 {
    let hits = a_hits + b_hits;
    let deals = log_choose(a_runs + b_runs, hits);
    let chance = |in_a: usize| (log_choose(a_runs, in_a) + log_choose(b_runs, hits - in_a) - deals).exp();
    // The margin keeps rounding from dropping the mirror image of the split.
    let observed = chance(a_hits) * (1.0 + 1e-9);
    let splits = hits.saturating_sub(b_runs)..=hits.min(a_runs);
    splits.map(chance).filter(|&chance| chance <= observed).sum::<f64>().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::of_split;

    #[test]
    fn it_agrees_with_counting_the_deals() {
        let cases = [
            ((5, 5), (0, 5), 2.0 / 252.0),
            ((5, 5), (4, 5), 1.0),
            ((0, 3), (3, 3), 0.1),
            ((5, 5), (1, 5), 10.0 / 210.0),
            ((2, 2), (0, 8), 1.0 / 45.0),
        ];
        for (a, b, expected) in cases {
            assert!((of_split(a, b) - expected).abs() < 1e-9, "{a:?} against {b:?}");
        }
    }
}
