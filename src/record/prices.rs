//! Cost, from prices that the user gives.

use serde::{Deserialize, Serialize};

use crate::record::Usage;
use crate::util::named::unknown;

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Prices {
    /// Unknown if a count is, or if tokens were used whose price was not given.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let cached = usage.cached_tokens.unwrap_or(0);
        let written = usage.cache_write_tokens.unwrap_or(0);
        let fresh = usage.input_tokens?.checked_sub(cached.saturating_add(written))?;
        let parts = [
            (fresh, Some(self.input)),
            (usage.output_tokens?, Some(self.output)),
            (cached, self.cached),
            (written, self.cache_write),
        ];
        let mut dollars = 0.0;
        for (tokens, price) in parts {
            if tokens > 0 {
                dollars += tokens as f64 * price? / 1e6;
            }
        }
        Some(dollars)
    }
}

impl std::str::FromStr for Prices {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const NAMES: [&str; 4] = ["input", "output", "cached", "cache-write"];
        const USAGE: &str = "give dollars for a million tokens, as in input=3,output=15,cached=0.3,cache-write=3.75";
        let mut prices = [None; 4];
        for part in text.split(',') {
            let (name, price) = part.split_once('=').ok_or(USAGE)?;
            let Some(index) = NAMES.iter().position(|known| *known == name.trim()) else {
                return Err(unknown("price", name, &NAMES));
            };
            match price.trim().parse::<f64>() {
                Ok(price) if price.is_finite() && price >= 0.0 => prices[index] = Some(price),
                _ => return Err(USAGE.into()),
            }
        }
        let [Some(input), Some(output), cached, cache_write] = prices else { return Err(USAGE.into()) };
        Ok(Self { input, output, cached, cache_write })
    }
}
