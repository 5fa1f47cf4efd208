//! Turns one written case into a case for each step.

use std::collections::BTreeMap;

use super::files::clash;
use super::gather::Gatherer;
use super::node::{Fields, Node};
use super::placeholders::{INPUT, is_in_name};
use super::rows::Row;
use super::step::Step;
use super::{ONE_GRADER, criteria};
use crate::contract::grade::{Grade, grade};
use crate::contract::reference;
use crate::experiment::arm::Delivery;
use crate::experiment::cases::{Case, one_item_a_line};
use crate::experiment::names::RESERVED_IN_WORKSPACE;
use crate::experiment::operation::{Tool, fill};
use crate::experiment::plan::CheckProof;
use crate::experiment::request::Role;
use crate::grading::Grader;
use crate::grading::kinds::case_kinds;
use crate::grading::kinds::check::Check;
use crate::grading::kinds::expected::Expected;
use crate::util::diff::first_difference;
use crate::util::error::{Result, json_problem};
use crate::util::tree::{File, Tree};

/// The keys by which a case says how a program is to grade it.
fn grading_keys() -> Vec<&'static str> {
    let mut keys = vec!["expected", "check", "check_files", "solution"];
    keys.extend(case_kinds().map(|kind| kind.key));
    keys
}

/// A case on its way through the steps.
struct Draft<'a> {
    row: &'a Row,
    /// The case, as messages name it.
    subject: String,
    /// Whether a built-in operation's generator made it.
    is_ours: bool,
    files: Tree,
    /// What the input and the outputs so far should be, by file name.
    right: BTreeMap<String, String>,
}

impl Gatherer<'_> {
    pub fn add(&mut self, row: &Row, size: Option<usize>) -> Result<()> {
        let (source, fields) = (self.source, &row.fields);
        let should_trigger = fields.flag("should_trigger")?;
        let is_task = self.is_task(fields, should_trigger)?;
        let input = fields.get("input").map(input_text).transpose()?;
        let parameters = parameters(&[&source.top, fields])?;
        let (files, prompt) = self.workspace(row)?;
        let tables = [Some(fields), row.shared.as_ref().filter(|_| is_task), Some(&source.top).filter(|_| is_task)];
        let filled = |text: String| fill(&text, |name| parameters.get(name).map(String::as_str));
        let criteria = criteria::read(&Vec::from_iter(tables.into_iter().flatten()), row.is_eval, filled)?;
        let stored = (!files.is_empty()).then(|| self.inputs.store.add(files.clone()));
        let base = Case {
            prompt,
            parameters,
            input: input.clone().map(String::into_bytes),
            files: stored,
            should_trigger,
            size,
            ..Case::new(row.id.clone(), source.steps[0].name)
        };
        let mut own_graders = Vec::new();
        if !criteria.is_empty() {
            own_graders.push(Grader::Criteria(criteria));
        }
        own_graders.extend(graders_by_key(fields)?);

        let right = input.iter().map(|input| (source.steps[0].definition.input_file.clone(), input.clone())).collect();
        let mut draft = Draft {
            row,
            is_ours: size.is_some() && source.top.get("generator").is_none(),
            subject: format!("the case {:?}{}", row.id, fields.place.aside()),
            files,
            right,
        };
        for (index, step) in source.steps.iter().enumerate() {
            let mut case = Case { operation: step.name, ..base.clone() };
            self.check_texts(&draft, step, &case)?;
            let is_last = index + 1 == source.steps.len();
            // Another tool's case is for a judge, whatever the suite's own are graded by.
            if is_task && !row.is_eval {
                let has_own_graders = is_last && !own_graders.is_empty();
                case.graders.extend(self.answer_or_check(
                    &mut draft,
                    step,
                    is_last.then_some(fields),
                    has_own_graders,
                )?);
            }
            // The graders that the case itself names are for the end of the flow.
            if is_last {
                case.graders.append(&mut own_graders);
            }
            self.check_names(&draft, step, &case)?;
            self.inputs.cases.push(case);
        }
        Ok(())
    }

    /// Whether it asks for work, and not only whether the skill loads.
    fn is_task(&self, case: &Fields, should_trigger: Option<bool>) -> Result<bool> {
        let top = &self.source.top;
        if let Some(node) = case.first_of(&["prompt", "should_trigger"]).filter(|_| top.get("flow").is_some()) {
            return Err(
                node.error("cannot be used in a flow, whose steps have the prompts; vary them with `parameters`")
            );
        } else if let Some(node) = case.first_of(&grading_keys()).filter(|_| should_trigger == Some(false)) {
            return Err(node.error("is never used where `should_trigger` is false; remove one"));
        }
        let has_criteria = criteria::KEYS.iter().any(|key| !case.items(key).is_empty());
        let has_work = case.first_of(&grading_keys()).or(case.first_of(&["input", "fixture", "repository"])).is_some();
        let is_task = should_trigger.is_none_or(|should| should && (has_criteria || has_work));
        match case.get("prompt") {
            None if top.first_of(&["prompt", "flow"]).is_none() => {
                Err(case.place.error("the case has no `prompt`, and the suite has none; add one"))
            }
            None if !is_task => {
                Err(case.place.error("a case that only tests the trigger needs its own `prompt`; add one"))
            }
            Some(node) if is_task && self.suite.requests.len() > 1 => {
                Err(node
                    .error("would be the same under each of the suite's phrasings; remove it, or keep one phrasing"))
            }
            _ => Ok(is_task),
        }
    }

    /// The files that it starts with, and its own prompt, which then names them.
    fn workspace(&mut self, row: &Row) -> Result<(Tree, Option<String>)> {
        let (source, fields) = (self.source, &row.fields);
        let mut files = self.repositories.files(fields, &row.scope, &mut self.commands)?;
        // Nobody can rename what a pinned commit holds.
        files.retain(|path, _| !std::path::Path::new(path).starts_with(crate::experiment::names::HARNESS_FOLDER));
        let shared = source.top.get("fixture").filter(|_| !row.is_eval).map(|node| (node, &source.scope));
        if let Some((node, scope)) = fields.get("fixture").map(|node| (node, &row.scope)).or(shared) {
            files.append(&mut *self.folders.fixture(node, scope)?);
        }
        let mut prompt = fields.text("prompt")?;
        let phrasings = source.steps.iter().flat_map(|step| step.definition.requests.values().cloned());
        let asked = prompt.clone().unwrap_or_else(|| phrasings.collect::<Vec<_>>().join("\n"));
        let unnamed = self.folders.attach(&fields.items("files"), &row.scope, &asked, &mut files)?;
        if let Some(prompt) = prompt.as_mut().filter(|_| !unnamed.is_empty()) {
            *prompt = format!("{}\n\nFiles: {}", prompt.trim_end(), unnamed.join(", "));
        }

        let place = fields.first_of(&["fixture", "repository", "files"]).or(shared.map(|(node, _)| node));
        let refuse = |problem: String| Err(place.map_or(&fields.place, |node| &node.place).error(problem));
        let names: Vec<_> = source.steps.iter().map(|step| &step.definition.skill_name).collect();
        let is_skill = |(path, file): &(&String, &File)| {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let skills = || source.steps.iter().flat_map(|step| step.skills.0.values());
            let is_copy = skills().any(|(_, skill)| {
                skill.files.get(crate::experiment::names::SKILL_FILE).is_some_and(|ours| ours.bytes == file.bytes)
            });
            let is_named = || names.iter().any(|name| !name.is_empty() && folder.rsplit('/').next() == Some(name));
            is_copy || name.eq_ignore_ascii_case("skill.md") && is_named()
        };
        if let Some((path, _)) = files.iter().find(is_skill) {
            return refuse(format!(
                "the case's files hold the skill, at {path}, so every arm would have it; leave it out"
            ));
        } else if let Some(path) =
            files.keys().find(|path| RESERVED_IN_WORKSPACE.iter().any(|name| path.split('/').next() == Some(name)))
        {
            return refuse(format!(
                "the case's files have {path}, a name that skillgauge uses in workspaces; rename it"
            ));
        } else if let Some(path) = clash(&files) {
            return refuse(format!("the case's files have {path} as both a file and a folder; rename one"));
        }
        Ok((files, prompt))
    }

    fn check_texts(&self, draft: &Draft, step: &Step, case: &Case) -> Result<()> {
        let (definition, row) = (&step.definition, draft.row);
        let has_input =
            definition.inputs.first().is_some_and(|first| case.has_input() || *first != definition.input_file);
        let check = |node: &Node, may_use_input: bool| {
            let have = |name: &str| case.parameters.contains_key(name) || name == INPUT && may_use_input;
            self.placeholders.check_text(node, &node.json(), &draft.subject, have)
        };
        // Another tool's prompt has no placeholders, so its braces are text.
        let prompt = row.fields.get("prompt").or(step.fields.get("prompt")).filter(|_| !row.is_eval);
        prompt.map_or(Ok(()), |node| check(node, has_input))?;
        let system = step.fields.get("system").or(self.source.top.get("system"));
        match system {
            Some(node) if node.json().contains("{input}") => {
                Err(node.error("cannot use {input}; name the input in `prompt`"))
            }
            system => system.map_or(Ok(()), |node| check(node, false)),
        }
    }

    /// The grader for the step's answer or its check, if it has either. `case` is there for the last step, to which the case's own belong.
    fn answer_or_check(
        &mut self,
        draft: &mut Draft,
        step: &Step,
        case: Option<&Fields>,
        has_own_graders: bool,
    ) -> Result<Option<Grader>> {
        let of_case = |key| case.and_then(|case| case.get(key));
        let stated = of_case("expected");
        if let Some(node) = of_case("check").filter(|_| stated.is_some()) {
            return Err(node.error(ONE_GRADER));
        }
        let setting = |key| {
            let of_step = step.fields.get(key).filter(|_| stated.is_none()).map(|node| (node, &self.source.scope));
            of_case(key).map(|node| (node, &draft.row.scope)).or(of_step)
        };
        if let Some((node, _)) = setting("check") {
            let command = node.text()?;
            self.commands.list(node, &command);
            let [tests, solution] = ["check_files", "solution"]
                .map(|key| setting(key).map(|(node, scope)| self.folders.secret(node, scope)));
            let check = Check { command, files: tests.transpose()?.map(|tests| self.inputs.store.add(tests)) };
            let mut untouched = draft.files.clone();
            let known = draft.right.iter().filter(|(name, _)| step.definition.inputs.contains(name));
            untouched.extend(known.map(|(name, text)| (name.clone(), File::plain(text.as_str()))));
            let place = of_case("check").map_or(draft.row.fields.place.to_string(), |node| node.place.to_string());
            let input = draft.right.get(&step.definition.input_file).cloned().unwrap_or_default().into();
            self.inputs.proofs.push(CheckProof {
                place,
                check: check.clone(),
                input,
                untouched,
                solution: solution.transpose()?,
            });
            return Ok(Some(Grader::Check(check)));
        } else if let Some(node) = of_case("solution").or(of_case("check_files")) {
            return Err(node.error(format!("is for a check, and {} has none; add `check`", draft.subject)));
        }

        let computed = self.answer(draft, step, stated.is_some() || has_own_graders)?;
        let expected = match (stated, computed) {
            (Some(node), Some(Some(answer))) => {
                let text = node.text_or_json()?;
                let allowed = if node.is_text() { Grade::Exact } else { Grade::Equivalent };
                if ![Grade::Exact, allowed].contains(&grade(&answer, Some(text.as_bytes()))) {
                    let difference = first_difference(answer.as_bytes(), text.as_bytes());
                    return Err(node.error(format!("disagrees with the reference ({difference}); mend one of them")));
                }
                Some(answer)
            }
            (Some(node), _) => Some(node.text_or_json()?),
            (None, computed) => computed.map(Option::unwrap_or_default),
        };
        match (step.definition.outputs.first(), &expected) {
            (None, Some(_)) => {
                return Err(step.fields.place.error("the step has an answer but no `outputs`; name its file"));
            }
            (Some(name), Some(answer)) => drop(draft.right.insert(name.clone(), answer.clone())),
            _ => step.definition.outputs.iter().for_each(|name| drop(draft.right.remove(name))),
        }
        Ok(expected.map(|answer| Grader::Expected(Expected(answer))))
    }

    /// What the step's reference says, if it has one that applies. In a dry run that may be unknown.
    fn answer(&mut self, draft: &Draft, step: &Step, has_other: bool) -> Result<Option<Option<String>>> {
        let Some(node) = step.fields.first_of(&["reference", "operation"]) else { return Ok(None) };
        let (definition, subject) = (&step.definition, &draft.subject);
        let Some(input) = definition.inputs.first().and_then(|name| draft.right.get(name)) else {
            let problem = match definition.inputs.first() {
                _ if has_other && definition.built_in.is_none() => return Ok(None),
                Some(name) if *name == definition.input_file => {
                    format!("needs an `input`, and {subject} has none; add one")
                }
                Some(name) => {
                    format!("must know what {name} should be; make it the first output of a step with a `reference`")
                }
                None => "has nothing to read; give the step `inputs`".into(),
            };
            return Err(node.error(problem));
        };
        let Some(operation) = definition.built_in else {
            return self.commands.output(node, subject, &[], input.as_bytes()).map(Some);
        };
        let is_stand_in =
            self.commands.programs.is_none() && self.commands.listed.iter().any(|command| !command.sandboxed);
        match reference(operation, input.as_bytes()) {
            Err(_) if is_stand_in => Ok(Some(None)),
            Err(error) if draft.is_ours => Err(node.error(format!(
                "refuses a generated case ({error}); set `trap_density = 0`, or give the suite a `generator`"
            ))),
            Err(error) => Err(draft
                .row
                .fields
                .place
                .error(format!("{operation} refuses the input of {:?} ({error}); mend it", draft.row.id))),
            Ok(answer) => Ok(Some(Some(answer))),
        }
    }

    /// Refuses a case in which no agent could pass, or in which one that does nothing might.
    fn check_names(&self, draft: &Draft, step: &Step, case: &Case) -> Result<()> {
        let (definition, place) = (&step.definition, &draft.row.fields.place);
        let taken = |name: &&String| draft.files.keys().any(|path| path.split('/').next() == Some(name));
        let is_asked = case.has_answer() || definition.step.is_some();
        let can_write = definition.allows(Tool::Bash) || definition.allows(Tool::WriteFile);
        let must_write =
            case.check().is_some() || case.has_answer() && self.suite.deliveries.contains(&Delivery::Files);
        let shares = self.suite.batches != [1] || self.suite.deliveries != [Delivery::Files];
        if let Some(name) = Some(&definition.input_file).filter(|_| case.has_input()).filter(taken) {
            Err(place.error(format!("the case's files have {name}, where its `input` goes; set another `input_file`")))
        } else if let Some(name) = definition.outputs.iter().filter(|_| is_asked).find(taken) {
            Err(place.error(format!("the case's files have {name}, which the agent is to write; rename one")))
        } else if let Some(node) =
            step.fields.get("tools").or(self.source.top.get("tools")).filter(|_| must_write && !can_write)
        {
            Err(node.error(format!("leaves no way to write what {} needs; add `write_file`", draft.subject)))
        } else if shares && case.role() == Role::Task && !case.is_plain() {
            Err(place.error("the case is more than an input and its answer; use batches of 1, and delivery by files"))
        } else {
            Ok(())
        }
    }
}

/// A list is laid out so that file tools can page it.
fn input_text(node: &Node) -> Result<String> {
    match node.text_or_json()? {
        text if node.is_text() => Ok(text),
        json if node.is_list() => Ok(one_item_a_line(&json)),
        json => Ok(json + "\n"),
    }
}

/// A later table's value replaces an earlier one's.
fn parameters(tables: &[&Fields]) -> Result<BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    for node in tables.iter().filter_map(|fields| fields.get("parameters")) {
        for member in node.members()? {
            if member.key == INPUT || member.key.is_empty() || !member.key.chars().all(is_in_name) {
                return Err(member.error("cannot name a parameter; use letters, digits, `_` and `-`, and not `input`"));
            }
            all.insert(member.key.clone(), member.text_or_json()?);
        }
    }
    Ok(all)
}

/// The graders that a case asks for by their kinds' keys.
fn graders_by_key(case: &Fields) -> Result<Vec<Grader>> {
    let mut graders = Vec::new();
    for kind in case_kinds() {
        if let Some(node) = case.get(kind.key) {
            let unusable = |error| node.error(format!("cannot be used ({}); mend it", json_problem(&error)));
            graders.push((kind.read)(&node.json()).map_err(unusable)?);
        }
    }
    Ok(graders)
}
