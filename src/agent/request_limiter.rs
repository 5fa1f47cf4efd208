//! Limits how many requests are open at once: halved by a rate limit, and raised again slowly.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::util::cancel::{Cancel, TICK};

pub struct RequestLimiter {
    most: usize,
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    limit: f64,
    open: usize,
    /// Counts the halvings, so that a burst of refusals halves only once.
    round: u64,
}

pub struct Pass<'a> {
    limiter: &'a RequestLimiter,
    round: u64,
}

impl RequestLimiter {
    pub fn new(most: usize) -> Self {
        Self { most, state: Mutex::new(State { limit: most as f64, open: 0, round: 0 }), freed: Condvar::new() }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a place. `None` if the run is cancelled first.
    pub fn enter(&self, cancel: &Cancel) -> Option<Pass<'_>> {
        let mut state = self.state();
        while state.open >= state.limit as usize && !cancel.is_set() {
            state = self.freed.wait_timeout(state, TICK).unwrap_or_else(PoisonError::into_inner).0;
        }
        (!cancel.is_set()).then(|| {
            state.open += 1;
            Pass { limiter: self, round: state.round }
        })
    }
}

impl Pass<'_> {
    pub fn succeeded(&self) {
        let mut state = self.limiter.state();
        state.limit = (state.limit + 0.25 / state.limit).min(self.limiter.most as f64);
    }

    pub fn rate_limited(&self) {
        let mut state = self.limiter.state();
        if state.round == self.round {
            (state.limit, state.round) = ((state.limit / 2.0).max(1.0), state.round + 1);
        }
    }
}

impl Drop for Pass<'_> {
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
        let (limiter, cancel) = (RequestLimiter::new(8), Cancel::default());
        let burst: Vec<_> = (0..8).map(|_| limiter.enter(&cancel).unwrap()).collect();
        burst.into_iter().for_each(|pass| pass.rate_limited());
        assert_eq!(limiter.state().limit, 4.0);
        (0..9).for_each(|_| limiter.enter(&cancel).unwrap().rate_limited());
        assert_eq!(limiter.state().limit, 1.0);
        (0..200).for_each(|_| limiter.enter(&cancel).unwrap().succeeded());
        assert_eq!(limiter.state().limit, 8.0);
    }
}
