//! A case: what an agent is asked and given, and the graders that score its work.

pub mod generate;
pub mod traps;

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::json;

use super::environment::CaseSetting;
use super::operation::OperationName;
use super::request::Role;
use crate::contract::decode::decode;
use crate::contract::{ContractError, Operation};
use crate::grading::kinds::KINDS;
use crate::grading::kinds::assertions::Assertions;
use crate::grading::kinds::check::Check;
use crate::grading::kinds::criteria::Criteria;
use crate::grading::kinds::reference::Reference;
use crate::grading::{Criterion, Grader, Source};
use crate::util::raw_json;
use crate::util::tree::TreeId;

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// Any text, unique within its operation. Never used as a path.
    pub id: String,
    pub operation: OperationName,
    /// Takes the place of the operation's request.
    pub prompt: Option<String>,
    /// The values for the `{NAME}`s in its request.
    pub parameters: BTreeMap<String, String>,
    /// The bytes for standard input, as they were written.
    pub input: Option<Vec<u8>>,
    /// What the workspace starts with.
    pub files: Option<TreeId>,
    pub setting: CaseSetting,
    /// Whether the skill should load, if the author says. With the graders, this gives the case its role.
    pub should_trigger: Option<bool>,
    pub graders: Vec<Grader>,
    /// How many records a generated case has.
    pub size: Option<usize>,
    /// The traps that a built-in operation's input holds.
    pub traps: Vec<String>,
}

impl Case {
    /// A case that asks the operation's own request, and has nothing else yet.
    pub fn new(id: String, operation: OperationName) -> Self {
        Self {
            id,
            operation,
            prompt: None,
            parameters: BTreeMap::new(),
            input: None,
            files: None,
            setting: CaseSetting::default(),
            should_trigger: None,
            graders: Vec::new(),
            size: None,
            traps: Vec::new(),
        }
    }

    /// An input for a built-in operation, graded by its reference.
    pub fn built_in(id: String, operation: Operation, input: Vec<u8>) -> Self {
        let graders = vec![Grader::Reference(Reference(operation))];
        Self { input: Some(input), graders, ..Self::new(id, operation.into()) }
    }

    pub fn is_built_in(&self) -> bool {
        self.operation.built_in().is_some()
    }

    pub fn role(&self) -> Role {
        match self.should_trigger {
            Some(false) => Role::Negative,
            Some(true) if self.graders.is_empty() => Role::Trigger,
            Some(true) | None => Role::Task,
        }
    }

    pub fn has_input(&self) -> bool {
        self.input.is_some()
    }

    /// The input, which is empty if there is none.
    pub fn input_bytes(&self) -> &[u8] {
        self.input.as_deref().unwrap_or_default()
    }

    /// The right answer, or the contract's refusal. `None` if the case is not graded by its bytes.
    pub fn expected(&self) -> Option<Result<String, ContractError>> {
        self.graders.iter().find_map(|grader| grader.expected_answer(self.input_bytes()))
    }

    /// Whether only `bench` can use it.
    pub fn expects_error(&self) -> bool {
        matches!(self.expected(), Some(Err(_)))
    }

    /// Whether an agent is to write an answer whose bytes are graded.
    pub fn has_answer(&self) -> bool {
        self.graders.iter().any(|grader| grader.kind().expects_answer)
    }

    /// Whether a program can say that it passed.
    pub fn is_graded(&self) -> bool {
        self.graders.iter().any(Grader::bears_on_grade)
    }

    /// Whether a program looks at more than an answer's bytes, as a check does.
    pub fn is_checked(&self) -> bool {
        self.graders_by(Source::Program).any(|grader| !grader.kind().expects_answer)
    }

    /// Whether its graders must know more of the workspace than the kept files show.
    pub fn needs_survey(&self) -> bool {
        self.assertions().is_some() || self.check().is_some_and(|check| check.passes_untouched)
    }

    pub fn needs_reply(&self) -> bool {
        self.graders.iter().any(|grader| grader.kind().reads_reply)
    }

    /// They come in the order of their kinds, which is the order in which a run stores them and their scores.
    pub fn graders_by(&self, source: Source) -> impl Iterator<Item = &Grader> {
        let kinds = KINDS.iter().filter(move |kind| kind.source == source);
        kinds.flat_map(|kind| self.graders.iter().filter(|grader| grader.key() == kind.key))
    }

    /// What each score from `source` is about. A program's are in the order of a row's scores, and a model's in that of
    /// a judge's.
    pub fn criteria_by(&self, source: Source) -> Vec<Criterion> {
        self.graders_by(source).flat_map(Grader::criteria).collect()
    }

    pub fn assertions(&self) -> Option<&Assertions> {
        self.graders.iter().find_map(|grader| if let Grader::Assertions(list) = grader { Some(list) } else { None })
    }

    pub fn check(&self) -> Option<&Check> {
        self.graders.iter().find_map(|grader| if let Grader::Check(check) = grader { Some(check) } else { None })
    }

    pub fn criteria(&self) -> Option<&Criteria> {
        self.graders
            .iter()
            .find_map(|grader| if let Grader::Criteria(criteria) = grader { Some(criteria) } else { None })
    }

    /// Whether it is an input and an answer and no more, so that it can share a trial or go in a prompt.
    pub fn is_plain(&self) -> bool {
        let has_more = self.prompt.is_some()
            || !self.parameters.is_empty()
            || self.files.is_some()
            || !self.setting.is_plain()
            || self.should_trigger.is_some();
        self.has_input() && self.has_answer() && self.graders.len() == 1 && !has_more
    }

    /// All that an agent is shown of it. Cases with the same are one case, whatever their ids.
    pub fn content(&self) -> Cow<'_, [u8]> {
        self.content_with(self.files.as_ref())
    }

    /// Its `content`, were its workspace to start with `files`.
    pub fn content_with(&self, files: Option<&TreeId>) -> Cow<'_, [u8]> {
        if self.is_built_in() {
            return self.input_bytes().into();
        }
        let mut shown = json!([self.prompt, self.parameters, files]).to_string();
        if !self.setting.is_plain() {
            shown += &json!(self.setting).to_string();
        }
        [shown.as_bytes(), self.input_bytes()].concat().into()
    }

    /// The input as an agent gets it. A built-in operation's is UTF-8, one record a line, otherwise as written.
    ///
    /// # Panics
    ///
    /// If the reference refuses the input. Plans hold no such case.
    pub fn staged_input(&self) -> String {
        if self.is_built_in() {
            one_item_a_line(&decode(self.input_bytes()).expect("a planned input is text"))
        } else {
            String::from_utf8_lossy(self.input_bytes()).into_owned()
        }
    }
}

/// A well-formed JSON array, laid out so that file tools can page it.
pub fn one_item_a_line(array: &str) -> String {
    // JSON has line breaks only between tokens, where they and the indentation mean nothing.
    let one_line = |item: &str| item.split(['\r', '\n']).map(str::trim_ascii).collect::<String>();
    let lines: Vec<_> = raw_json::parts(array).into_iter().map(one_line).collect();
    if lines.is_empty() { "[]\n".to_owned() } else { format!("[\n{}\n]\n", lines.join(",\n")) }
}
