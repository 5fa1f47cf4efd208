//! What a trial used, counted in one way for every provider. A figure that nobody reported is null.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub turns: Option<u64>,
    pub tool_calls: Option<u64>,
    /// All prompt tokens, those read from or written to a cache included.
    pub input_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    /// All generated tokens, reasoning included.
    pub output_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    /// Input and output together.
    pub total_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// The start of a sum.
    pub fn nothing_yet() -> Self {
        Self { turns: Some(0), tool_calls: Some(0), ..Self::of_tokens(Some(0), Some(0)) }
    }

    pub fn of_tokens(input_tokens: Option<u64>, output_tokens: Option<u64>) -> Self {
        Self { input_tokens, output_tokens, total_tokens: sum(input_tokens, output_tokens), ..Self::default() }
    }

    /// From a provider whose input count leaves out the cache's.
    pub fn of_disjoint(fresh: Option<u64>, cached: Option<u64>, written: Option<u64>, output: Option<u64>) -> Self {
        let input = sum(fresh, sum(cached.or(Some(0)), written.or(Some(0))));
        Self { cached_tokens: cached, cache_write_tokens: written, ..Self::of_tokens(input, output) }
    }

    /// Counts the tokens that a server has in its total alone. Google's and xAI's output counts leave out thinking,
    /// and some gateways' input counts leave out the cache's.
    pub fn with_total(self, total: Option<u64>) -> Self {
        let (Some(total), Some(counted)) = (total, self.total_tokens) else { return self };
        if total <= counted {
            return self;
        }
        let uncounted = Some(total - counted);
        let corrected = Self { total_tokens: Some(total), ..self };
        if uncounted == self.cached_tokens && uncounted != self.reasoning_tokens {
            return Self { input_tokens: sum(self.input_tokens, uncounted), ..corrected };
        }
        let reasoning_tokens = self.reasoning_tokens.max(uncounted);
        Self { output_tokens: sum(self.output_tokens, uncounted), reasoning_tokens, ..corrected }
    }

    /// Whether any token is known to have gone in or out.
    pub fn has_tokens(&self) -> bool {
        [self.input_tokens, self.output_tokens].into_iter().flatten().any(|tokens| tokens > 0)
    }

    pub fn has_tool_calls(&self) -> bool {
        self.tool_calls.is_some_and(|calls| calls > 0)
    }

    /// Fills the gaps from another report on the same work. The token counts all come from one of them.
    pub fn or(self, other: Self) -> Self {
        let tokens = if self.total_tokens.is_some() { self } else { other };
        Self { turns: self.turns.or(other.turns), tool_calls: self.tool_calls.or(other.tool_calls), ..tokens }
    }

    /// A total is unknown once any part of it is. Servers leave a detail out of a reply where it is
    /// zero, so a detail is unknown only if none gave it.
    pub fn add(&mut self, other: &Self) {
        let detail = |a: Option<u64>, b: Option<u64>| sum(a, b).or(a).or(b);
        *self = Self {
            turns: sum(self.turns, other.turns),
            tool_calls: sum(self.tool_calls, other.tool_calls),
            cached_tokens: detail(self.cached_tokens, other.cached_tokens),
            cache_write_tokens: detail(self.cache_write_tokens, other.cache_write_tokens),
            reasoning_tokens: detail(self.reasoning_tokens, other.reasoning_tokens),
            ..Self::of_tokens(sum(self.input_tokens, other.input_tokens), sum(self.output_tokens, other.output_tokens))
        };
    }
}

fn sum(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    Some(a?.saturating_add(b?))
}

/// What all attempts have used, faults included.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub tokens: u64,
    pub cost_usd: f64,
    /// Whether a finished trial left the figure out.
    pub unknown_tokens: bool,
    pub unknown_cost: bool,
}

impl Spent {
    /// Counts one attempt. Only a trial that finished is sure to have figures to report.
    pub fn add(&mut self, usage: &Usage, has_finished: bool) {
        self.tokens = self.tokens.saturating_add(usage.total_tokens.unwrap_or(0));
        self.cost_usd += usage.cost_usd.unwrap_or(0.0);
        self.unknown_tokens |= has_finished && usage.total_tokens.is_none();
        self.unknown_cost |= has_finished && usage.cost_usd.is_none();
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(other.tokens),
            cost_usd: self.cost_usd + other.cost_usd,
            unknown_tokens: self.unknown_tokens || other.unknown_tokens,
            unknown_cost: self.unknown_cost || other.unknown_cost,
        }
    }
}

/// The largest prompt of a trial, in tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PeakContext {
    /// As the server counted it.
    pub tokens: u64,
    /// An estimate of what it would have been with every skill left in. It is there only if one was unloaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_unloading: Option<u64>,
}

impl PeakContext {
    /// Counts a prompt of so many `tokens`, from which `unloaded` more had been taken out.
    pub fn add_request(&mut self, tokens: u64, unloaded: u64) {
        if unloaded > 0 {
            let so_far = self.without_unloading.unwrap_or(self.tokens);
            self.without_unloading = Some(so_far.max(tokens.saturating_add(unloaded)));
        }
        self.tokens = self.tokens.max(tokens);
    }
}
