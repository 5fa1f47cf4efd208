//! Limits how many requests are open at once: halved by a rate limit, and raised again slowly.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::util::cancel::{Cancel, TICK};

pub struct RequestLimiter {
    max_open: usize,
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    /// How many may be open now. It has a fraction, so that it can rise by less than one.
    limit: f64,
    open: usize,
    /// Counts the halvings, so that a burst of refusals halves only once.
    halvings: u64,
}

/// The right to have one request open. Dropping it frees the place.
pub struct Permit<'a> {
    limiter: &'a RequestLimiter,
    halvings_at_start: u64,
}

impl RequestLimiter {
    pub fn new(max_open: usize) -> Self {
        let state = State { limit: max_open as f64, open: 0, halvings: 0 };
        Self { max_open, state: Mutex::new(state), freed: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the run is cancelled first.
    pub fn wait_for_permit(&self, cancel: &Cancel) -> Option<Permit<'_>> {
        let mut state = self.state();
        while !cancel.is_set() {
            if state.open < state.limit as usize {
                state.open += 1;
                return Some(Permit { limiter: self, halvings_at_start: state.halvings });
            }
            (state, _) = self.freed.wait_timeout(state, TICK).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }
}

impl Permit<'_> {
    pub fn note_success(&self) {
        let mut state = self.limiter.state();
        state.limit = (state.limit + 0.25 / state.limit).min(self.limiter.max_open as f64);
    }

    pub fn note_rate_limit(&self) {
        let mut state = self.limiter.state();
        if state.halvings == self.halvings_at_start {
            state.limit = (state.limit / 2.0).max(1.0);
            state.halvings += 1;
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.limiter.state().open -= 1;
        self.limiter.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_halves_once_and_success_recovers() {
        let limiter = RequestLimiter::new(8);
        let cancel = Cancel::default();
        let new_permit = || limiter.wait_for_permit(&cancel).unwrap();

        let burst: Vec<_> = (0..8).map(|_| new_permit()).collect();
        for permit in burst {
            permit.note_rate_limit();
        }
        assert_eq!(limiter.state().limit, 4.0);

        for _ in 0..9 {
            new_permit().note_rate_limit();
        }
        assert_eq!(limiter.state().limit, 1.0);

        for _ in 0..200 {
            new_permit().note_success();
        }
        assert_eq!(limiter.state().limit, 8.0);
    }
}
