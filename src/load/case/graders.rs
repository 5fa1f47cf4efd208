//! Finds how a case is graded: by a check, an exact answer or both at each step, and by the graders that it names.

use std::collections::BTreeMap;

use super::PendingCase;
use crate::contract::grade::{Grade, grade};
use crate::contract::{Operation, reference};
use crate::experiment::operation::fill;
use crate::experiment::plan::CheckProof;
use crate::grading::Grader;
use crate::grading::kinds::case_kinds;
use crate::grading::kinds::check::Check;
use crate::grading::kinds::expected::Expected;
use crate::load::commands::IN_SANDBOX;
use crate::load::criteria;
use crate::load::fields::Fields;
use crate::load::files::git_exclusions;
use crate::load::gather::Gatherer;
use crate::load::node::Node;
use crate::load::remarks::Remark;
use crate::load::rows::Row;
use crate::load::scope::Scope;
use crate::load::step::Step;
use crate::util::diff::first_difference;
use crate::util::error::{Error, Result, json_problem};
use crate::util::tree::{File, Tree};

/// The keys by which a case says how a program is to grade it.
pub fn grading_keys() -> Vec<&'static str> {
    let mut keys = vec!["expected", "check", "check_files", "check_passes_untouched", "solution"];
    keys.extend(case_kinds().map(|kind| kind.key));
    keys
}

/// The tables that may say how a step of a case is graded. The case's word comes before the step's.
struct GradingTables<'a> {
    /// The case's keys, which count only at the last step.
    case: Option<&'a Fields>,
    case_scope: &'a Scope,
    step: &'a Fields,
    suite_scope: &'a Scope,
}

/// A value, with the scope in which its paths are looked for.
struct ScopedNode<'a> {
    node: &'a Node,
    scope: &'a Scope,
}

impl<'a> GradingTables<'a> {
    fn of_case(&self, key: &str) -> Option<&'a Node> {
        self.case?.get(key)
    }

    /// Whether the step asks for a check and an exact answer together. Otherwise a case that states only one of the two
    /// has that in place of the step's grader.
    fn step_has_both(&self) -> bool {
        self.step.has("check") && self.step.has("reference")
    }

    /// One of the keys that make up a check.
    fn check_setting(&self, key: &str) -> Option<ScopedNode<'a>> {
        if let Some(node) = self.of_case(key) {
            return Some(ScopedNode { node, scope: self.case_scope });
        }
        if self.of_case("expected").is_some() && self.of_case("check").is_none() && !self.step_has_both() {
            return None;
        }
        Some(ScopedNode { node: self.step.get(key)?, scope: self.suite_scope })
    }

    /// The step's word is about the step's own check, and not about one that a case has in its place.
    fn check_passes_untouched(&self) -> Result<bool> {
        let key = "check_passes_untouched";
        let table = match self.case {
            Some(case) if case.has_any(&[key, "check"]) => case,
            _ => self.step,
        };
        Ok(table.flag(key)?.unwrap_or_default())
    }
}

/// What a step's reference says of a case.
enum ReferenceAnswer {
    /// The step has no reference, or none that applies to this case.
    Absent,
    /// It depends on a command, and commands are only being listed.
    Unknown,
    Known(String),
}

impl Gatherer<'_> {
    /// The criteria for a judge and the assertions for a program, and then the graders that the case asks for by their
    /// kinds' keys.
    pub(super) fn named_graders(
        &mut self,
        row: &Row,
        is_task: bool,
        parameters: &BTreeMap<String, String>,
    ) -> Result<Vec<Grader>> {
        let mut tables = vec![&row.fields];
        if is_task {
            tables.extend(&row.wrapper);
            tables.push(&self.author.top);
        }
        let fill_parameters = |text: &str| fill(text, |name| parameters.get(name).map(String::as_str));
        let criteria = criteria::read(&tables, row.dialect, fill_parameters)?;

        let mut graders = Vec::new();
        self.remarks.extend(criteria.remarks);
        if !criteria.judged.is_empty() {
            graders.push(Grader::Criteria(criteria.judged));
        }
        if !criteria.checked.0.is_empty() {
            if is_task {
                graders.push(Grader::Assertions(criteria.checked));
            } else {
                self.remarks.add(Remark::NegativeWithAssertions, &row.id);
            }
        }
        for kind in case_kinds() {
            if let Some(node) = row.fields.get(kind.key) {
                let grader = (kind.read)(&node.json())
                    .map_err(|error| node.error(format!("cannot be used ({}); mend it", json_problem(&error))))?;
                graders.push(grader);
            }
        }
        Ok(graders)
    }

    /// The graders for the step's answer and its check, as far as it has them. `case` is given only for the last step,
    /// as are the case's `named_graders`.
    pub(super) fn answer_and_check(
        &mut self,
        pending: &mut PendingCase,
        step: &Step,
        case: Option<&Fields>,
        named_graders: &[Grader],
    ) -> Result<Vec<Grader>> {
        let tables =
            GradingTables { case, case_scope: &pending.row.scope, step: &step.fields, suite_scope: &self.author.scope };
        let stated = tables.of_case("expected");
        let Some(command) = tables.check_setting("check") else {
            let keys_of_check = ["solution", "check_files", "check_passes_untouched"];
            if let Some(node) = keys_of_check.into_iter().find_map(|key| tables.of_case(key)) {
                return Err(node.error(format!("is for a check, and {} has none; add `check`", pending.subject)));
            }
            return Ok(Vec::from_iter(self.answer(pending, step, stated, !named_graders.is_empty())?));
        };

        let mut proof = self.check(command.node, &tables, pending, step)?;
        let mut graders = Vec::new();
        if stated.is_some() || tables.step_has_both() {
            graders.extend(self.answer(pending, step, stated, true)?);
        }
        proof.has_other_grader = graders.iter().chain(named_graders).any(Grader::bears_on_grade);
        graders.push(Grader::Check(proof.check.clone()));
        self.loaded.proofs.push(proof);
        Ok(graders)
    }

    /// The grader for the answer that the case has `stated`, or that the step's reference gives.
    fn answer(
        &mut self,
        pending: &mut PendingCase,
        step: &Step,
        stated: Option<&Node>,
        has_other_grader: bool,
    ) -> Result<Option<Grader>> {
        let computed = self.reference_answer(pending, step, has_other_grader || stated.is_some())?;
        let answer = right_answer(stated, computed)?;
        pending.record_outputs(step, answer.as_deref())?;
        Ok(answer.map(|answer| Grader::Expected(Expected(answer))))
    }

    /// Makes the check whose command is in `node`, with what is needed to prove that it tests something.
    fn check(&mut self, node: &Node, tables: &GradingTables, pending: &PendingCase, step: &Step) -> Result<CheckProof> {
        let command = node.text()?;
        self.commands.mention(node, IN_SANDBOX, &command);
        let tests = self.secret_folder(tables, "check_files", pending)?;
        let solution = self.secret_folder(tables, "solution", pending)?;
        let passes_untouched = tables.check_passes_untouched()?;
        let check = Check {
            command,
            files: tests.map(|tests| self.loaded.store.add(tests)),
            passes_untouched,
            is_verifier: false,
        };

        let mut untouched = pending.files.clone();
        untouched.lay_over(git_exclusions(&pending.files, &[]));
        for name in &step.definition.inputs {
            if let Some(text) = pending.right_contents.get(name) {
                untouched.insert(name.clone(), File::plain(text.as_str()));
            }
        }
        let place = tables.of_case("check").map_or(&pending.row.fields.place, |node| &node.place);
        let input = pending.right_contents.get(&step.definition.input_file).cloned().unwrap_or_default();
        Ok(CheckProof {
            place: place.to_string(),
            case_id: pending.row.id.clone(),
            check,
            input: input.into_bytes(),
            untouched,
            solution,
            has_other_grader: false,
        })
    }

    fn secret_folder(&mut self, tables: &GradingTables, key: &str, pending: &PendingCase) -> Result<Option<Tree>> {
        let Some(setting) = tables.check_setting(key) else { return Ok(None) };
        Ok(Some(self.folders.secret(setting.node, setting.scope)?.through_links_of(&pending.files)))
    }

    fn reference_answer(
        &mut self,
        pending: &PendingCase,
        step: &Step,
        has_other_grader: bool,
    ) -> Result<ReferenceAnswer> {
        let Some(node) = step.fields.first_of(&["reference", "operation"]) else { return Ok(ReferenceAnswer::Absent) };
        let definition = &step.definition;
        let Some(input) = definition.inputs.first().and_then(|name| pending.right_contents.get(name)) else {
            if has_other_grader && definition.built_in.is_none() {
                return Ok(ReferenceAnswer::Absent);
            }
            return Err(no_input_error(node, pending, step));
        };
        if let Some(operation) = definition.built_in {
            return self.built_in_answer(node, operation, input, pending.row);
        }
        let output = self.commands.output(node, &pending.subject, &[], input.as_bytes())?;
        Ok(output.map_or(ReferenceAnswer::Unknown, ReferenceAnswer::Known))
    }

    fn built_in_answer(&self, node: &Node, operation: Operation, input: &str, row: &Row) -> Result<ReferenceAnswer> {
        let refusal = match reference(operation, input.as_bytes()) {
            Ok(answer) => return Ok(ReferenceAnswer::Known(answer)),
            Err(refusal) => refusal,
        };
        // The input may only stand in for what a command would have printed.
        if self.commands.has_skipped_any() {
            return Ok(ReferenceAnswer::Unknown);
        }
        let is_from_built_in_generator = row.size.is_some() && !self.author.top.has("generator");
        if is_from_built_in_generator {
            return Err(node.error(format!(
                "refuses a generated case ({refusal}); set `trap_density = 0`, or give the suite a `generator`"
            )));
        }
        Err(row.fields.place.error(format!("{operation} refuses the input of {:?} ({refusal}); mend it", row.id)))
    }
}

impl PendingCase<'_> {
    /// Keeps the step's right answer for the references of later steps. Without one, its outputs are unknown.
    fn record_outputs(&mut self, step: &Step, answer: Option<&str>) -> Result<()> {
        let Some(answer) = answer else {
            for name in &step.definition.outputs {
                self.right_contents.remove(name);
            }
            return Ok(());
        };
        let Some(name) = step.definition.outputs.first() else {
            return Err(step.fields.place.error("the step has an answer but no `outputs`; name its file"));
        };
        self.right_contents.insert(name.clone(), answer.into());
        Ok(())
    }
}

/// The error for the reference in `node`, when it is not known what it should read.
fn no_input_error(node: &Node, pending: &PendingCase, step: &Step) -> Error {
    match step.definition.inputs.first() {
        Some(name) if *name == step.definition.input_file => {
            node.error(format!("needs an `input`, and {} has none; add one", pending.subject))
        }
        Some(name) => node
            .error(format!("must know what {name} should be; make it the first output of a step with a `reference`")),
        None => node.error("has nothing to read; give the step `inputs`"),
    }
}

/// The answer that counts, of what the case states and what the reference says.
fn right_answer(stated: Option<&Node>, computed: ReferenceAnswer) -> Result<Option<String>> {
    match (stated, computed) {
        (Some(stated), ReferenceAnswer::Known(answer)) => {
            check_agreement(stated, &answer)?;
            Ok(Some(answer))
        }
        (Some(stated), ReferenceAnswer::Absent | ReferenceAnswer::Unknown) => stated.text_or_json().map(Some),
        (None, ReferenceAnswer::Known(answer)) => Ok(Some(answer)),
        (None, ReferenceAnswer::Unknown) => Ok(Some(String::new())),
        (None, ReferenceAnswer::Absent) => Ok(None),
    }
}

/// A stated string must be the reference's very bytes. Any other value need only be the same JSON.
fn check_agreement(stated: &Node, answer: &str) -> Result<()> {
    let text = stated.text_or_json()?;
    let grade = grade(answer, Some(text.as_bytes()));
    if grade == Grade::Exact || (grade == Grade::Equivalent && !stated.is_text()) {
        return Ok(());
    }
    let difference = first_difference(answer.as_bytes(), text.as_bytes());
    Err(stated.error(format!("disagrees with the reference ({difference}); mend one of them")))
}
