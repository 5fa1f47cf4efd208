//! Decides what it means when a model's server or an agent's program ends a turn.
//!
//! Every protocol and every CLI only says what it was told, as a `Signal`. `table.rs` alone says what that means.

mod signal;
mod table;

use super::Stop;
use crate::record::{Limit, Usage};
use crate::util::text::clip;
pub use signal::Signal;
use table::{Sign, TABLE};

const MAX_REASON_CHARACTERS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// The reply is whole.
    Finished,
    /// The server wants the reply sent back, to go on with it.
    Paused,
    ModelError,
    Refused,
    /// It holds the name of a `Limit`.
    Limit(&'static str),
    /// A fault that may pass, so that the request is worth sending again.
    Passing,
    /// A passing fault that calls for fewer requests at once.
    TooBusy,
    /// This request will never work, but another attempt at the trial may.
    Fault,
    /// No trial will work until a person acts. It holds what to do.
    Fatal(&'static str),
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq)]
pub struct TurnEnd {
    pub meaning: Meaning,
    /// What happened, for a person.
    pub reason: String,
    /// What the server or the program said, unless the harness found the fault itself.
    pub raw_reason: Option<String>,
}

impl TurnEnd {
    /// The first row of the table that fits decides. If none does, it is a fault.
    pub fn of(signal: &Signal) -> Self {
        let row = TABLE.iter().find(|(meaning, sign)| fits(*meaning, sign, signal));
        let mut reason = signal.describe();
        if row.is_none() && !signal.is_error {
            reason = format!("the reply ended for a reason that is not known: {reason}");
        }
        Self {
            meaning: row.map_or(Meaning::Fault, |(meaning, _)| *meaning),
            reason: shortened(&reason),
            raw_reason: Some(shortened(&signal.in_full())).filter(|raw| !raw.is_empty()),
        }
    }

    /// For the last words of a program that failed. They can be about anything, so they never get a trial scored.
    pub fn of_complaint(words: &str) -> Self {
        let end = Self::of(&Signal::of_free_text(words));
        let meaning = if matches!(end.meaning, Meaning::Fatal(_)) { end.meaning } else { Meaning::Fault };
        Self { meaning, raw_reason: Some(end.reason.clone()), ..end }
    }

    /// A reply that the program takes to be whole, without a word on why it ended.
    pub fn finished() -> Self {
        Self { meaning: Meaning::Finished, reason: String::new(), raw_reason: None }
    }

    /// A fault that the harness found. Its words are not searched for a cause, since a path could hold any word.
    pub fn fault(reason: impl AsRef<str>) -> Self {
        Self { meaning: Meaning::Fault, reason: shortened(reason.as_ref()), raw_reason: None }
    }

    pub fn passing(reason: impl AsRef<str>) -> Self {
        Self { meaning: Meaning::Passing, ..Self::fault(reason) }
    }

    /// No model was asked, whatever the server says of how the reply ended.
    pub fn empty_reply() -> Self {
        Self::passing("the reply is empty, and counts no tokens")
    }

    /// What this ending means for a reply that holds nothing, and used `usage`.
    ///
    /// A model that chooses to say nothing still writes the token that ends its turn. One that read the prompt and
    /// wrote no token has failed. That is scored, since some models do it every time at the same point.
    pub fn of_empty_reply(self, usage: &Usage) -> Self {
        // Where a server counts nothing, unseen reasoning may really have used up the reply.
        let is_cut_off_at_once = self.meaning == Meaning::Limit("output-tokens") && usage.total_tokens == Some(0);
        if is_cut_off_at_once || (self.is_whole() && !usage.has_tokens()) {
            return Self { raw_reason: self.raw_reason, ..Self::empty_reply() };
        }
        if self.meaning == Meaning::Finished && usage.output_tokens == Some(0) {
            let reason = format!("{}, after no token was written", self.reason);
            return Self { meaning: Meaning::ModelError, raw_reason: Some(reason.clone()), reason };
        }
        self
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.meaning, Meaning::Finished | Meaning::Paused)
    }

    /// What becomes of a trial whose last turn this is.
    pub fn stop(&self) -> Stop {
        match self.meaning {
            Meaning::Finished | Meaning::Paused => Stop::Finished,
            Meaning::ModelError => Stop::ModelError,
            Meaning::Refused => Stop::Refused,
            Meaning::Limit(name) => Stop::Limit(Limit::named(name)),
            Meaning::Passing | Meaning::TooBusy | Meaning::Fault => Stop::Fault(self.reason.clone()),
            Meaning::Fatal(remedy) => Stop::Fatal(format!("{}; {remedy}", self.reason.trim_end_matches('.'))),
        }
    }
}

fn fits(meaning: Meaning, sign: &Sign, signal: &Signal) -> bool {
    // An error can come with the finish reason of a whole reply.
    if signal.is_error && matches!(meaning, Meaning::Finished | Meaning::Paused) {
        return false;
    }
    match sign {
        Sign::Finish(reasons) => reasons.iter().any(|reason| signal.has_finish_reason(reason)),
        Sign::Code(codes) => codes.iter().any(|code| signal.has_code(code)),
        Sign::Status(ranges) => signal.status.is_some_and(|status| ranges.iter().any(|range| range.contains(&status))),
        Sign::Words(phrases) => phrases.iter().any(|phrase| signal.says(phrase)),
        Sign::BadRequest(phrases) => {
            matches!(signal.status, Some(400 | 422)) && phrases.iter().any(|phrase| signal.says(phrase))
        }
    }
}

fn shortened(text: &str) -> String {
    clip(text.trim(), MAX_REASON_CHARACTERS)
}
