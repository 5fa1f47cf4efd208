//! The size past which code costs less than prose.

use super::paired::Mean;
use super::{Crossing, Position, mean};

/// What the same cases cost each way. Both are above zero.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub prose: f64,
    pub code: f64,
}

struct Rung {
    size: f64,
    /// Prose less code, in geometric means.
    saving: f64,
    /// Whether the saving's sign is significant.
    is_sure: bool,
}

impl Rung {
    fn new(size: usize, pairs: &[Pair]) -> Self {
        let typical = |cost: fn(&Pair) -> f64| mean(pairs.iter().map(|pair| cost(pair).ln())).exp();
        let saving = typical(|pair| pair.prose) - typical(|pair| pair.code);
        Self { size: size as f64, saving, is_sure: differ_significantly(pairs) }
    }
}

fn differ_significantly(pairs: &[Pair]) -> bool {
    let log_ratios: Vec<_> = pairs.iter().map(|pair| (pair.prose / pair.code).ln()).collect();
    let Some(log_ratio) = Mean::of_independent(&log_ratios) else { return false };
    // Ratios that are all alike come from coarse rounding, and are no proof unless there are enough for a sign test.
    let is_testable = log_ratio.error > 1e-12 || pairs.len() >= 6;
    if !is_testable {
        return false;
    }
    let [low, high] = log_ratio.interval();
    low > 0.0 || high < 0.0
}

/// `ladder` is in rising order of size. `None` unless two of its sizes have pairs.
pub fn crossover(ladder: &[(usize, Vec<Pair>)]) -> Option<Crossing> {
    let ladder: Vec<_> = ladder.iter().filter(|(_, pairs)| !pairs.is_empty()).collect();
    let [(smallest, _), .., (largest, _)] = ladder[..] else { return None };
    let rungs: Vec<_> = ladder.iter().map(|(size, pairs)| Rung::new(*size, pairs)).collect();
    // Code is the cheaper at every size of `after`.
    let last_without_saving = rungs.iter().rposition(|rung| rung.saving <= 0.0);
    let (before, after) = rungs.split_at(last_without_saving.map_or(0, |last| last + 1));

    let position = if before.is_empty() {
        Position::Below
    } else if !after.is_empty() {
        Position::Within
    } else if before.iter().any(|rung| rung.saving > 0.0) {
        Position::Unclear
    } else {
        Position::Above
    };
    let estimate = before.last().zip(after.first()).map(|(low, high)| size_of_no_saving(low, high));
    let low = before.iter().rfind(|rung| rung.is_sure && rung.saving < 0.0).map(|rung| rung.size);
    let high = after.iter().find(|rung| rung.is_sure).map(|rung| rung.size);
    Some(Crossing { position, estimate, interval: [low, high], sizes: [*smallest, *largest] })
}

/// Where the straight line between two rungs' savings passes zero.
fn size_of_no_saving(low: &Rung, high: &Rung) -> f64 {
    low.size + (high.size - low.size) * low.saving / (low.saving - high.saving)
}
