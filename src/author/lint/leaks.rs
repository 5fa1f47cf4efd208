//! Finds a suite's answers in a skill, where they would flatter every score.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use similar::DiffTag;

use super::Warning;
use crate::experiment::cases::Case;
use crate::experiment::names::{EVALS_FILE, EVALS_FOLDER, SKILL_FILE, SUITE_FILE};
use crate::experiment::operation::FileStore;
use crate::experiment::plan::CheckProof;
use crate::experiment::skills::Skill;
use crate::load::passages::{Squeezed, copied_criteria, squeeze};
use crate::load::skill_folder::skill_file;
use crate::load::{LoadedCases, LoadedSuite, leave_out_cases};
use crate::util::diff::edits;
use crate::util::encoding::decode;
use crate::util::error::{ErrorKind, Result};
use crate::util::text::some_of;

/// Shorter texts turn up by chance. These count characters other than white space.
const SHORTEST_ANSWER: usize = 12;
const SHORTEST_OTHER: usize = 32;

/// The texts that a skill must not hold: a suite's answers, inputs, hidden files and solutions.
#[derive(Default)]
pub struct Secrets {
    /// What each secret is, by its text without white space.
    descriptions: BTreeMap<String, String>,
    /// The cases whose criteria are secrets too.
    cases: Vec<Case>,
    /// Where the skill holds those cases. Agents do not get them, so they give nothing away.
    case_paths: BTreeSet<String>,
}

impl Secrets {
    /// Reads the secrets of a suite. None of its commands is run.
    pub fn of_suite(suite: &str) -> Result<Self> {
        let mut secrets = Self::default();
        secrets.add_suite(suite)?;
        Ok(secrets)
    }

    pub(crate) fn of_cases(cases: &[Case], store: &FileStore) -> Self {
        let mut secrets = Self::default();
        secrets.add_cases(cases, store);
        secrets
    }

    /// A warning for each secret in each of the skill's files.
    pub(crate) fn leaks(&self, skill: &Skill) -> Vec<Warning> {
        if self.descriptions.is_empty() && self.cases.is_empty() {
            return Vec::new();
        }
        let mut files = skill.files.clone();
        leave_out_cases(&mut files, &self.case_paths);
        let mut warnings = Vec::new();
        for (path, file) in files.iter() {
            let text = Squeezed::of(&file.bytes);
            for (secret, description) in &self.descriptions {
                if let Some(line) = text.line_of(secret) {
                    let message = format!("this gives away {description}; change the skill or the case");
                    warnings.push(Warning::new(path, line, message));
                }
            }
        }
        for (path, copy) in copied_criteria(&files, &self.cases) {
            // A description of a good result is both an answer and a criterion.
            if !warnings.iter().any(|warning| warning.file == Path::new(&path) && warning.line == copy.line) {
                let ids: Vec<_> = copy.case_ids.iter().map(|id| format!("{id:?}")).collect();
                let message =
                    format!("this holds the criteria of case {}; move it to evals/, or reword it", some_of(&ids));
                warnings.push(Warning::new(&path, copy.line, message));
            }
        }
        warnings
    }

    fn add_suite(&mut self, suite: &str) -> Result<()> {
        let LoadedCases { cases, store, proofs, case_paths_in_skills, .. } = LoadedSuite::read(suite)?.cases(None)?;
        self.add_cases(&cases, &store);
        self.cases.extend(cases);
        self.case_paths.extend(case_paths_in_skills);
        for proof in &proofs {
            self.add_solution(proof);
        }
        Ok(())
    }

    /// Adds each passage that the solution changes. The rest of its files is the fixture's, which agents see anyway.
    fn add_solution(&mut self, proof: &CheckProof) {
        let Some(solution) = &proof.solution else { return };
        for (path, file) in solution.iter() {
            let old_text = proof.untouched.get(path).and_then(|old| decode(&old.bytes)).unwrap_or_default();
            let new_text = decode(&file.bytes).unwrap_or_default();
            let old_lines: Vec<_> = old_text.lines().collect();
            let new_lines: Vec<_> = new_text.lines().collect();
            let description = format!("the solution in {path} for the case at {}", proof.place);
            for change in edits(&old_lines, &new_lines) {
                if change.tag() != DiffTag::Equal {
                    let passage = new_lines[change.new_range()].concat();
                    self.add(passage.as_bytes(), SHORTEST_OTHER, description.clone());
                }
            }
        }
    }

    fn add_cases(&mut self, cases: &[Case], store: &FileStore) {
        for case in cases {
            let id = &case.id;
            if !case.expects_error() {
                self.add(case.input_bytes(), SHORTEST_OTHER, format!("the input of case {id:?}"));
            }
            let hidden_files = store.tree(case.check().and_then(|check| check.files.as_ref()));
            for (path, file) in hidden_files.iter() {
                self.add(&file.bytes, SHORTEST_OTHER, format!("the hidden file {path} of case {id:?}"));
            }
        }
        self.add_answers(cases);
    }

    fn add_answers(&mut self, cases: &[Case]) {
        let mut cases_by_answer: BTreeMap<String, Vec<&Case>> = BTreeMap::new();
        for case in cases {
            if let Some(answer) = answer_of(case) {
                cases_by_answer.entry(squeeze(&answer)).or_default().push(case);
            }
        }
        for (answer, cases) in cases_by_answer {
            if !is_label(&answer, &cases) {
                self.add(answer.as_bytes(), SHORTEST_ANSWER, format!("the answer of case {:?}", cases[0].id));
            }
        }
    }

    /// A text that is added twice keeps its first description.
    fn add(&mut self, bytes: &[u8], shortest: usize, description: String) {
        let text = squeeze(&decode(bytes).unwrap_or_default());
        if text.chars().count() >= shortest {
            self.descriptions.entry(text).or_insert(description);
        }
    }
}

/// The leaks from whatever cases the skill has, and a warning if they cannot be read.
pub fn check_against_evals(skill: &Skill, folder: &Path) -> Vec<Warning> {
    let mut secrets = Secrets::default();
    let mut warnings = empty_files(folder);
    let evals = folder.join(EVALS_FOLDER);
    let has = |name: &str| evals.join(name).exists();
    let main_file = [SUITE_FILE, EVALS_FILE].into_iter().find(|name| has(name));
    // A relative path could be taken for the name of a built-in suite.
    let whole_skill = if evals.is_dir() { evals.clone() } else { skill_file(folder).unwrap_or_default() };
    let mut sources = vec![(whole_skill, main_file)];
    if has(SUITE_FILE) && has(EVALS_FILE) {
        sources.push((evals.join(EVALS_FILE), Some(EVALS_FILE)));
    }
    for (path, name) in sources {
        if let Err(error) = secrets.add_suite(&path.to_string_lossy())
            && error.kind() != ErrorKind::NoCases
        {
            let file = name.map_or(SKILL_FILE.into(), |name| format!("{EVALS_FOLDER}/{name}"));
            warnings.push(Warning::new(&file, 1, format!("leaks are not checked, since {error}")));
        }
    }
    warnings.extend(secrets.leaks(skill));
    warnings
}

/// A warning for each file in `evals/` that could hold cases and has nothing in it.
fn empty_files(folder: &Path) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for entry in folder.join(EVALS_FOLDER).read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_data = [".json", ".jsonl", ".yaml", ".yml"].iter().any(|extension| name.ends_with(extension));
        if is_data && entry.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            warnings.push(Warning::new(
                &format!("{EVALS_FOLDER}/{name}"),
                1,
                "this file is empty; fill it, or remove it",
            ));
        }
    }
    warnings
}

/// The case's exact answer, or else its description of a good one.
fn answer_of(case: &Case) -> Option<String> {
    match case.expected() {
        Some(Ok(answer)) => Some(answer),
        Some(Err(_)) | None => case.criteria()?.expected_output.clone(),
    }
}

/// A word that answers several questions is a label, which the skill has to teach.
fn is_label(answer: &str, cases: &[&Case]) -> bool {
    let is_word = answer.chars().all(|character| character.is_alphanumeric() || "-_\"".contains(character));
    is_word && cases.iter().map(|case| case.content()).collect::<BTreeSet<_>>().len() > 1
}
