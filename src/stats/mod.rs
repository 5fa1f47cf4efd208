//! Statistics. `docs/method.md` says how each figure is made.

const Z: f64 = 1.959_963_984_540_054;

/// The 95% Wilson interval of a rate seen over `count` independent observations.
pub fn wilson(rate: f64, count: f64) -> [f64; 2] {
    let spread = Z * (rate * (1.0 - rate) / count + Z * Z / (4.0 * count * count)).sqrt();
    let bound = |spread: f64| (rate + Z * Z / (2.0 * count) + spread) / (1.0 + Z * Z / count);
    [if rate == 0.0 { 0.0 } else { bound(-spread) }, if rate == 1.0 { 1.0 } else { bound(spread) }]
}

/// Interpolates between order statistics, as NumPy does by default.
pub fn quantile(values: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = fraction * sorted.len().checked_sub(1)? as f64;
    let (low, high) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some(low + (high - low) * position.fract())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_matches_published_values() {
        let rounded = |rate| wilson(rate, 10.0).map(|bound| (bound * 1e4).round() / 1e4);
        assert_eq!(rounded(0.8), [0.4902, 0.9433]);
        assert_eq!(rounded(0.0), [0.0, 0.2775]);
    }

    #[test]
    fn quantiles_interpolate() {
        assert_eq!(quantile(&[4.0, 1.0, 2.0, 3.0], 0.5), Some(2.5));
        assert_eq!(quantile(&[], 0.5), None);
    }
}
