//! WASI's `poll_oneoff`, with which a module sleeps.

use std::time::Duration;

use crate::host::{Host, standard};

pub const SUBSCRIPTION_BYTES: usize = 48;
const EVENT_BYTES: usize = 32;
const CLOCK: u8 = 0;
const ABSOLUTE_TIME: u8 = 1;

/// A timer or a stream that the module waits for, in the layout of its memory.
struct Subscription<'a>(&'a [u8]);

impl Subscription<'_> {
    fn kind(&self) -> u8 {
        self.0[8]
    }

    /// The number of its clock, or of its stream.
    fn source(&self) -> u32 {
        u32::from_le_bytes(self.field(16))
    }

    fn field<const LENGTH: usize>(&self, offset: usize) -> [u8; LENGTH] {
        std::array::from_fn(|index| self.0[offset + index])
    }

    /// A stream is always ready, since reading or writing it waits for as long as is needed.
    fn delay(&self, host: &Host) -> Duration {
        if self.kind() != CLOCK {
            return Duration::ZERO;
        }
        let time = Duration::from_nanos(u64::from_le_bytes(self.field(24)));
        if self.0[40] & ABSOLUTE_TIME != 0 { time.saturating_sub(host.time(self.source())) } else { time }
    }

    fn event(&self) -> [u8; EVENT_BYTES] {
        let mut event = [0; EVENT_BYTES];
        // The module's own tag for it comes first.
        event[..8].copy_from_slice(&self.0[..8]);
        if self.kind() != CLOCK
            && let Err(error) = standard(self.source())
        {
            event[8] = error as u8;
        }
        event[10] = self.kind();
        event
    }
}

/// Sleeps until the first of the subscriptions is due, and gives an event for each that is due then.
pub fn wait(subscriptions: &[u8], host: &Host) -> Vec<[u8; EVENT_BYTES]> {
    let mut delays = Vec::new();
    for subscription in subscriptions.chunks_exact(SUBSCRIPTION_BYTES).map(Subscription) {
        delays.push((subscription.delay(host), subscription));
    }
    let shortest = delays.iter().map(|(delay, _)| *delay).min().unwrap_or_default();
    std::thread::sleep(shortest);
    delays.iter().filter(|(delay, _)| *delay == shortest).map(|(_, subscription)| subscription.event()).collect()
}
