//! How an arm's attempts ended.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::data::Entry;
use crate::record::{Ending, Limit, Row};
use crate::util::text::{clip, single_spaced, visible};

/// The limits that JSON and CSV always count apart. Any other has a name that an agent or an orchestrator gave it.
pub const LIMITS: [Limit; 6] =
    [Limit::Turns, Limit::Time, Limit::Tokens, Limit::OutputTokens, Limit::Context, Limit::Memory];
/// What stands in place of an ending for a request that was sent again.
pub const RETRIED: &str = "retried request";
/// The cause that a trial has if any attempt at it was a fault, of either kind.
pub const FAULT: &str = "fault";
/// The characters of one reason.
const REASON_LENGTH: usize = 300;
/// The reasons that are given for one kind of ending. A fault's may hold an id, so that no two are alike.
const MOST_REASONS: usize = 5;

/// An ending without its reason. Tables list them in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EndingKind {
    Finished,
    ModelError,
    Refused,
    /// The limit of this name.
    Limit(String),
    PassingFault,
    FatalFault,
}

impl EndingKind {
    /// `None` if the trial never started.
    fn of(ending: &Ending) -> Option<Self> {
        Some(match ending {
            Ending::Finished => Self::Finished,
            Ending::ModelError => Self::ModelError,
            Ending::Refused => Self::Refused,
            Ending::Limit(limit) => Self::Limit(limit.to_string()),
            Ending::Fault(_) => Self::PassingFault,
            Ending::Fatal(_) => Self::FatalFault,
            Ending::NotReached(_) => return None,
        })
    }

    fn is_fault(&self) -> bool {
        matches!(self, Self::PassingFault | Self::FatalFault)
    }
}

impl fmt::Display for EndingKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Finished => out.write_str("finished"),
            Self::ModelError => out.write_str("model error"),
            Self::Refused => out.write_str("refused"),
            Self::Limit(name) => write!(out, "{} limit", visible(&clip(name, 40))),
            Self::PassingFault => out.write_str("passing fault"),
            Self::FatalFault => out.write_str("fatal fault"),
        }
    }
}

/// The ending of each scored trial, and of each attempt that was a fault.
#[derive(Debug, Default)]
pub struct Endings {
    pub counts: BTreeMap<EndingKind, usize>,
    reasons: BTreeMap<EndingKind, TimesByReason>,
    /// The requests of scored trials that were sent again.
    pub retries: usize,
    retry_reasons: TimesByReason,
}

type TimesByReason = BTreeMap<String, usize>;

/// What a provider, an agent's program or the harness said of some endings.
#[derive(Serialize)]
pub struct Reason {
    pub ending: String,
    pub reason: String,
    pub times: usize,
}

impl Endings {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry<'a>>) -> Self {
        let mut endings = Self::default();
        for entry in entries {
            for fault in entry.faults {
                endings.add(fault, fault.fault_reason());
            }
            if let Some(row) = entry.row {
                endings.add(&row.ending, row.raw_reason.as_ref());
                endings.retries += row.retries as usize;
                for (reason, &times) in &row.retry_reasons {
                    *endings.retry_reasons.entry(shortened(reason)).or_default() += times as usize;
                }
            }
        }
        endings
    }

    fn add(&mut self, ending: &Ending, reason: Option<&String>) {
        let Some(kind) = EndingKind::of(ending) else { return };
        if kind != EndingKind::Finished
            && let Some(reason) = reason
        {
            *self.reasons.entry(kind.clone()).or_default().entry(shortened(reason)).or_default() += 1;
        }
        *self.counts.entry(kind).or_default() += 1;
    }

    pub fn count(&self, kind: &EndingKind) -> usize {
        self.counts.get(kind).copied().unwrap_or(0)
    }

    /// The commonest reasons for each kind of ending, and then for retries.
    pub fn reasons(&self) -> Vec<Reason> {
        let mut commonest = Vec::new();
        let of_endings = self.reasons.iter().map(|(kind, reasons)| (kind.to_string(), reasons));
        for (ending, times_by_reason) in of_endings.chain([(RETRIED.to_owned(), &self.retry_reasons)]) {
            let mut reasons = Vec::from_iter(times_by_reason);
            reasons.sort_by_key(|(_, times)| Reverse(**times));
            for (reason, &times) in reasons.into_iter().take(MOST_REASONS) {
                commonest.push(Reason { ending: ending.clone(), reason: reason.clone(), times });
            }
        }
        commonest
    }

    /// The scored trials that did not finish, as in `refused: 2, turns limit: 8`, unless there are none.
    pub fn unfinished(&self) -> Option<String> {
        let unfinished = self.counts.iter().filter(|(kind, _)| **kind != EndingKind::Finished && !kind.is_fault());
        let parts: Vec<_> = unfinished.map(|(kind, count)| format!("{kind}: {count}")).collect();
        if parts.is_empty() { None } else { Some(parts.join(", ")) }
    }
}

/// Why a scored trial did not finish, unless it did.
pub fn why_unfinished(row: &Row) -> Option<String> {
    let reason = row.ending.reason()?;
    let mut text = if matches!(row.ending, Ending::Limit(_)) { format!("limit: {reason}") } else { reason };
    if let Some(raw_reason) = &row.raw_reason {
        text += &format!(" ({})", shortened(raw_reason));
    }
    Some(text)
}

pub fn shortened(reason: &str) -> String {
    clip(&single_spaced(reason), REASON_LENGTH)
}
