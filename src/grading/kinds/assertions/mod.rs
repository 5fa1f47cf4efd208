//! Assertions that a program can settle, with no judge. `docs/reference.md` describes them.

mod files;
mod path_pattern;
mod text;
mod text_pattern;
mod tools;

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::grading::criterion::{default_weight, is_default_weight};
use crate::grading::{Criterion, Evidence, GraderKind, Measure, Score, Work};
use crate::util::text::count;
pub use path_pattern::PathPattern;
pub use text::{Occurrences, Target};
pub use text_pattern::TextPattern;
pub use tools::CallPattern;

static EVERY_PATH: LazyLock<PathPattern> = LazyLock::new(|| PathPattern::new("**").expect("the glob is valid"));

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assertions(pub Vec<Assertion>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assertion {
    pub test: Test,
    /// The author's own name or description for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(default = "default_weight", skip_serializing_if = "is_default_weight")]
    pub weight: f64,
    /// Whether the author wants it shown and not scored. A test that needs a skill to be loaded is so in any case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub with_skill_only: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Test {
    /// `contains`, `regex` and their `not_` forms.
    Text {
        target: Target,
        pattern: TextPattern,
        wanted: Occurrences,
    },
    FileExists {
        path: PathPattern,
    },
    FileAbsent {
        path: PathPattern,
    },
    /// `tool_used`, and with a `max` of 0 `tool_not_used`.
    ToolUsed {
        call: CallPattern,
        min: usize,
        max: Option<usize>,
    },
    /// All of these calls were made, and the first of each came before the first of the next.
    ToolOrder {
        calls: Vec<CallPattern>,
    },
    MaxTurns {
        max: usize,
    },
    /// The agent ended by itself: at no limit, and with no error or refusal.
    Finished,
}

/// Whether a test holds, and a sentence that says why.
struct Outcome {
    holds: Option<bool>,
    note: String,
}

impl Outcome {
    fn known(holds: bool, note: impl Into<String>) -> Self {
        Self { holds: Some(holds), note: note.into() }
    }

    fn unknown(reason: impl Into<String>) -> Self {
        Self { holds: None, note: reason.into() }
    }

    fn without_transcript() -> Self {
        Self::unknown("there is no whole transcript")
    }

    fn without_workspace() -> Self {
        Self::unknown("the workspace was not seen")
    }
}

impl GraderKind for Assertions {
    const IS_CASE_KEY: bool = false;

    fn criteria(&self) -> Vec<Criterion> {
        self.0.iter().map(Assertion::criterion).collect()
    }

    fn grade(&self, work: &Work) -> Vec<Score> {
        self.0.iter().map(|assertion| assertion.score(work)).collect()
    }
}

impl Assertions {
    /// The tools that they name, as the author wrote them.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        let calls = self.0.iter().flat_map(|assertion| match &assertion.test {
            Test::ToolUsed { call, .. } => std::slice::from_ref(call),
            Test::ToolOrder { calls } => calls,
            _ => &[],
        });
        calls.map(|call| call.tool.as_str())
    }

    /// The patterns of all the files that it looks at.
    pub fn paths(&self) -> impl Iterator<Item = &PathPattern> {
        self.0.iter().filter_map(|assertion| match &assertion.test {
            Test::Text { target: Target::Files(path), .. } | Test::FileExists { path } | Test::FileAbsent { path } => {
                Some(path)
            }
            Test::Text { target: Target::Output, .. } => Some(&*EVERY_PATH),
            _ => None,
        })
    }

    pub fn looks_at_new_paths(&self) -> bool {
        self.0.iter().any(|assertion| matches!(assertion.test, Test::Text { target: Target::NewPaths, .. }))
    }
}

impl Assertion {
    /// One with no label, which is scored with the default weight.
    pub fn new(test: Test) -> Self {
        Self { test, label: None, weight: default_weight(), with_skill_only: false }
    }

    fn criterion(&self) -> Criterion {
        let text = self.label.clone().unwrap_or_else(|| self.test.to_string());
        let is_on_transcript = matches!(self.test, Test::Text { target: Target::Transcript, .. });
        let seeks_call = self.test.required_calls().iter().any(|call| call.input.is_some());
        let sought_in_transcript = (is_on_transcript || seeks_call).then(|| self.test.to_string());
        Criterion { text, weight: self.weight, with_skill_only: self.is_with_skill_only(), sought_in_transcript }
    }

    fn is_with_skill_only(&self) -> bool {
        self.with_skill_only || self.test.required_calls().iter().any(CallPattern::is_load)
    }

    fn score(&self, work: &Work) -> Score {
        let mut outcome = self.test.outcome(work);
        // Otherwise an agent that did nothing would be the best at every "must not".
        if outcome.holds == Some(true) && work.produced_nothing() && self.test.required_calls().is_empty() {
            outcome = Outcome::known(false, "the trial left no file and no reply");
        }
        let note = match (&self.label, outcome.holds) {
            (Some(label), _) => format!("{label}: {}", outcome.note),
            (None, None) => format!("it is not known whether {}: {}", self.test, outcome.note),
            (None, Some(_)) => outcome.note,
        };
        let score = Score::by_program(Measure::Pass, outcome.holds, Evidence::Note(note));
        Score { with_skill_only: self.is_with_skill_only(), ..score }
    }
}

impl Test {
    /// The calls without which it cannot hold.
    fn required_calls(&self) -> &[CallPattern] {
        match self {
            Self::ToolUsed { call, min: 1.., .. } => std::slice::from_ref(call),
            Self::ToolOrder { calls } => calls,
            _ => &[],
        }
    }

    fn outcome(&self, work: &Work) -> Outcome {
        match self {
            Self::Text { target, pattern, wanted } => text::search(target, pattern, *wanted, work),
            Self::FileExists { path } => files::existence(path, true, work),
            Self::FileAbsent { path } => files::existence(path, false, work),
            Self::ToolUsed { call, min, max } => tools::use_within(call, *min, *max, work),
            Self::ToolOrder { calls } => tools::order(calls, work),
            Self::MaxTurns { max } => match (work.activity, work.turns.map(|turns| turns as usize)) {
                (None, _) => Outcome::without_transcript(),
                (Some(_), None) => Outcome::unknown("the agent does not say where its turns end"),
                (Some(_), Some(turns)) => {
                    let note = format!("the agent took {}", count(turns, "turn"));
                    Outcome::known(turns <= *max, note)
                }
            },
            Self::Finished => match work.finished {
                Some(true) => Outcome::known(true, "the agent finished"),
                Some(false) => Outcome::known(false, "the agent ended at a limit, an error or a refusal"),
                None => Outcome::unknown("nobody reported how the agent ended"),
            },
        }
    }
}

/// What is so if the test holds.
impl fmt::Display for Test {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text { target, pattern, wanted } => out.write_str(&text::statement(target, pattern, *wanted)),
            Self::FileExists { path } => write!(out, "{path} exists"),
            Self::FileAbsent { path } => write!(out, "{path} does not exist"),
            Self::ToolUsed { call, min, max } => out.write_str(&tools::statement(call, *min, *max)),
            Self::ToolOrder { calls } => {
                let calls: Vec<_> = calls.iter().map(ToString::to_string).collect();
                write!(out, "the agent uses {}", calls.join(" before "))
            }
            Self::MaxTurns { max } => write!(out, "the agent takes at most {}", count(*max, "turn")),
            Self::Finished => out.write_str("the agent finishes"),
        }
    }
}
