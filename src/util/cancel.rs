//! A flag that tells work in progress, on any thread, to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How often waiting work looks at the flag.
pub const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Sleeps for `time`, or until the flag is set.
    pub fn sleep(&self, time: Duration) {
        let started = Instant::now();
        while let Some(left) = time.checked_sub(started.elapsed())
            && !self.is_set()
        {
            std::thread::sleep(left.min(TICK));
        }
    }

    pub async fn wait(&self) {
        while !self.is_set() {
            tokio::time::sleep(TICK).await;
        }
    }
}
