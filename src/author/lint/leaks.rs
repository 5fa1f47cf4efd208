//! Finds a suite's answers in a skill, where they would flatter every score.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use memchr::memmem;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Warning;
use crate::experiment::cases::Case;
use crate::experiment::names::{EVALS_FILE, EVALS_FOLDER, SUITE_FILE};
use crate::experiment::operation::FileStore;
use crate::experiment::plan::CheckProof;
use crate::experiment::skills::Skill;
use crate::load::{LoadedCases, LoadedSuite};
use crate::util::encoding::{decode, decode_lossy};
use crate::util::error::Result;
use crate::util::text::line_after;

/// Shorter texts turn up by chance. These count characters other than white space.
const SHORTEST_ANSWER: usize = 12;
const SHORTEST_OTHER: usize = 32;

/// The texts that a skill must not hold: a suite's answers, inputs, hidden files and solutions.
#[derive(Default)]
pub struct Secrets {
    /// What each secret is, by its text without white space.
    descriptions: BTreeMap<String, String>,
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
        if self.descriptions.is_empty() {
            return Vec::new();
        }
        let mut warnings = Vec::new();
        for (path, file) in skill.files.iter() {
            let text = decode_lossy(&file.bytes);
            let squeezed = squeeze(&text);
            for (secret, description) in &self.descriptions {
                if let Some(start) = memmem::find(squeezed.as_bytes(), secret.as_bytes()) {
                    let message = format!("this gives away {description}; change the skill or the case");
                    warnings.push(Warning::new(path, line_following(&squeezed[..start], &text), message));
                }
            }
        }
        warnings
    }

    fn add_suite(&mut self, suite: &str) -> Result<()> {
        let LoadedCases { cases, store, proofs, .. } = LoadedSuite::read(suite)?.cases(None)?;
        self.add_cases(&cases, &store);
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
            for change in capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines) {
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

/// The leaks from whatever cases the skill's `evals/` holds, and a warning if they cannot be read.
pub fn check_against_evals(skill: &Skill, folder: &Path) -> Vec<Warning> {
    let mut secrets = Secrets::default();
    let mut warnings = Vec::new();
    for name in [SUITE_FILE, EVALS_FILE] {
        let path = folder.join(EVALS_FOLDER).join(name);
        if path.exists()
            && let Err(error) = secrets.add_suite(&path.to_string_lossy())
        {
            let message = format!("leaks are not checked, since {error}");
            warnings.push(Warning::new(&format!("{EVALS_FOLDER}/{name}"), 1, message));
        }
    }
    warnings.extend(secrets.leaks(skill));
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

/// The text without its white space and backslashes.
fn squeeze(text: &str) -> String {
    text.chars().filter(|character| survives_squeezing(*character)).collect()
}

/// Backslashes go too, so that an answer is also found inside a string.
fn survives_squeezing(character: char) -> bool {
    !character.is_whitespace() && character != '\\'
}

/// The line of `text` that has the character which comes next after `squeezed_start`.
fn line_following(squeezed_start: &str, text: &str) -> usize {
    let mut survivors = text.char_indices().filter(|(_, character)| survives_squeezing(*character));
    let offset = survivors.nth(squeezed_start.chars().count()).map_or(0, |(offset, _)| offset);
    line_after(&text[..offset])
}
