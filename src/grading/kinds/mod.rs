//! The kinds of grader. To add one, put a file beside this one and give it a line in the list below.
//! `reply_contains.rs` is an example to copy.

use serde::Serialize;

use super::{Criterion, GraderKind, Score, Source, Work};
use crate::contract::ContractError;

/// Declares each kind's module, and makes it a variant of `Grader`.
macro_rules! register_graders {
    ($($(#[$condition:meta])* $module:ident::$kind:ident,)+) => {
        $($(#[$condition])* pub mod $module;)+

        /// A grader of any kind, with its settings. It is serialized as those settings alone.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Grader {
            $($(#[$condition])* $kind($module::$kind),)+
        }

        /// Every kind, in the order in which a case's graders are stored.
        pub const KINDS: &[Kind] = &[$($(#[$condition])* Kind {
            key: stringify!($module),
            is_case_key: $module::$kind::IS_CASE_KEY,
            source: $module::$kind::SOURCE,
            reads_reply: $module::$kind::READS_REPLY,
            expects_answer: $module::$kind::EXPECTS_ANSWER,
            read: |settings| serde_json::from_str(settings).map(Grader::$kind),
        },)+];

        impl Grader {
            /// The name of its kind in suites and in stored runs.
            pub fn key(&self) -> &'static str {
                match self {
                    $($(#[$condition])* Self::$kind(_) => stringify!($module),)+
                }
            }

            pub fn expected_answer(&self, input: &[u8]) -> Option<Result<String, ContractError>> {
                match self {
                    $($(#[$condition])* Self::$kind(grader) => grader.expected_answer(input),)+
                }
            }

            pub fn criteria(&self) -> Vec<Criterion> {
                match self {
                    $($(#[$condition])* Self::$kind(grader) => grader.criteria(),)+
                }
            }

            pub fn grade(&self, work: &Work) -> Vec<Score> {
                match self {
                    $($(#[$condition])* Self::$kind(grader) => grader.grade(work),)+
                }
            }
        }
    };
}

// A line is `file::Type,`. The file's name is also the kind's key in suites and in stored runs, so it cannot change
// once it is released. New lines go at the end, because stored cases list their graders in this order.
register_graders! {
    reference::Reference,
    expected::Expected,
    check::Check,
    criteria::Criteria,
    assertions::Assertions,
    #[cfg(test)] reply_contains::ReplyContains,
}

/// What is known of a kind of grader before there is one. `GraderKind` explains the fields.
pub struct Kind {
    pub key: &'static str,
    pub is_case_key: bool,
    pub source: Source,
    pub reads_reply: bool,
    pub expects_answer: bool,
    /// Makes a grader from its settings, as JSON.
    pub read: fn(&str) -> serde_json::Result<Grader>,
}

/// The kinds that a case in a suite asks for by their keys.
pub fn case_kinds() -> impl Iterator<Item = &'static Kind> {
    KINDS.iter().filter(|kind| kind.is_case_key)
}

impl Grader {
    /// Whether it has a part in its case's grade: a program gives its scores, and not all of them are only shown.
    pub fn bears_on_grade(&self) -> bool {
        let kind = self.kind();
        kind.expects_answer
            || (kind.source == Source::Program && self.criteria().iter().any(|criterion| !criterion.with_skill_only))
    }

    pub fn kind(&self) -> &'static Kind {
        KINDS.iter().find(|kind| kind.key == self.key()).expect("one list makes both the graders and their kinds")
    }
}
