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
    sure: bool,
}

impl Rung {
    fn new(size: usize, pairs: &[Pair]) -> Self {
        let typical = |cost: fn(&Pair) -> f64| mean(pairs.iter().map(|pair| cost(pair).ln())).exp();
        let ratios: Vec<_> = pairs.iter().map(|pair| (pair.prose / pair.code).ln()).collect();
        // Ratios that are all alike come from coarse rounding, and are no proof unless there are enough for a sign test.
        let testable = |ratio: &Mean| ratio.error > 1e-12 || ratios.len() >= 6;
        let interval = Mean::of_independent(&ratios).filter(testable).map(|ratio| ratio.interval());
        Self {
            size: size as f64,
            saving: typical(|pair| pair.prose) - typical(|pair| pair.code),
            sure: interval.is_some_and(|[low, high]| low > 0.0 || high < 0.0),
        }
    }
}

/// `ladder` is in rising order of size. `None` unless two of its sizes have pairs.
pub fn crossover(ladder: &[(usize, Vec<Pair>)]) -> Option<Crossing> {
    let ladder: Vec<_> = ladder.iter().filter(|(_, pairs)| !pairs.is_empty()).collect();
    let [(smallest, _), .., (largest, _)] = ladder[..] else { return None };
    let rungs: Vec<_> = ladder.iter().map(|(size, pairs)| Rung::new(*size, pairs)).collect();
    // Code is the cheaper at every size of `after`.
    let (before, after) = rungs.split_at(rungs.iter().rposition(|rung| rung.saving <= 0.0).map_or(0, |last| last + 1));
    let (position, estimate) = match (before.last(), after.first()) {
        (Some(low), Some(high)) => {
            (Position::Within, Some(low.size + (high.size - low.size) * low.saving / (low.saving - high.saving)))
        }
        (None, _) => (Position::Below, None),
        _ if before.iter().any(|rung| rung.saving > 0.0) => (Position::Unclear, None),
        _ => (Position::Above, None),
    };
    let low = before.iter().rfind(|rung| rung.sure && rung.saving < 0.0);
    let high = after.iter().find(|rung| rung.sure);
    let interval = [low, high].map(|rung| rung.map(|rung| rung.size));
    Some(Crossing { position, estimate, interval, sizes: [*smallest, *largest] })
}
