//! Reads a program's events as they arrive, so that a trial which has shown enough can be ended.

use std::cell::OnceCell;

use crate::agent::EarlyEnd;
use crate::agent::transcript::{self, Format, Transcript};
use crate::record::trajectory::Trajectory;

pub struct EventWatcher<'a> {
    /// `None` if the program reports no events.
    pub format: Option<Format>,
    pub early_end: Option<EarlyEnd<'a>>,
    /// What the trajectory holds before any event.
    pub opening: Trajectory,
    pub decision: OnceCell<Decision>,
}

/// Why the program was stopped.
pub struct Decision {
    pub reason: &'static str,
    /// How much of its output had been read. It may have been stopped in the middle of a later line.
    pub output_length: usize,
}

impl EventWatcher<'_> {
    /// Whether to stop the program, which has printed `output` so far.
    pub fn has_seen_enough(&self, output: &[u8]) -> bool {
        let (Some(format), Some(early_end)) = (self.format, self.early_end) else { return false };
        let Some(last_break) = memchr::memrchr(b'\n', output) else { return false };
        let whole_lines = &output[..=last_break];
        let mut transcript = Transcript::new(self.opening.clone());
        transcript::read(format, &String::from_utf8_lossy(whole_lines), &mut transcript);
        // A program that is ending by itself is left to do so, and to give its token counts.
        if transcript.end.is_some() {
            return false;
        }
        let Some(reason) = early_end(&transcript.trajectory) else { return false };
        self.decision.get_or_init(|| Decision { reason, output_length: whole_lines.len() });
        true
    }
}
