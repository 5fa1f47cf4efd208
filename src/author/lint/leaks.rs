//! Finds a suite's answers in a skill, where they would flatter every score.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use memchr::memmem::find;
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
use crate::util::tree::File;

/// Shorter texts turn up by chance. These count characters other than white space.
const SHORTEST_ANSWER: usize = 12;
const SHORTEST_OTHER: usize = 32;

/// What a skill must not hold: texts without their white space, and what each is.
#[derive(Default)]
pub struct Secrets(BTreeMap<String, String>);

impl Secrets {
    /// Those of a suite. None of its commands is run.
    pub fn of(suite: &str) -> Result<Self> {
        let mut secrets = Self::default();
        secrets.add_suite(suite)?;
        Ok(secrets)
    }

    pub(crate) fn of_cases(cases: &[Case], store: &FileStore) -> Self {
        let mut secrets = Self::default();
        secrets.add_cases(cases, store);
        secrets
    }

    fn add_suite(&mut self, suite: &str) -> Result<()> {
        let LoadedCases { cases, store, proofs, .. } = LoadedSuite::read(suite)?.cases(None)?;
        self.add_cases(&cases, &store);
        proofs.iter().for_each(|proof| self.add_solution(proof));
        Ok(())
    }

    /// Each passage that the solution adds. The rest of its files is the fixture's, which agents see anyway.
    fn add_solution(&mut self, proof: &CheckProof) {
        let text = |file: &File| decode(&file.bytes).unwrap_or_default();
        for (path, file) in proof.solution.iter().flat_map(|solution| solution.iter()) {
            let (old, new) = (proof.untouched.get(path).map(text).unwrap_or_default(), text(file));
            let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
            let what = format!("the solution in {path} for the case at {}", proof.place);
            let changes = capture_diff_slices(Algorithm::Myers, &old, &new);
            for change in changes.iter().filter(|change| change.tag() != DiffTag::Equal) {
                self.add(new[change.new_range()].concat().as_bytes(), SHORTEST_OTHER, what.clone());
            }
        }
    }

    fn add_cases(&mut self, cases: &[Case], store: &FileStore) {
        let mut answers = BTreeMap::<_, Vec<&Case>>::new();
        for case in cases {
            let id = &case.id;
            let prose = || case.criteria()?.expected_output.clone();
            if let Some(answer) = case.expected().and_then(|answer| answer.ok()).or_else(prose) {
                answers.entry(squeeze(&answer)).or_default().push(case);
            }
            if !case.expects_error() {
                self.add(case.input_bytes(), SHORTEST_OTHER, format!("the input of case {id:?}"));
            }
            for (path, file) in store.tree(case.check().and_then(|check| check.files.as_ref())).iter() {
                self.add(&file.bytes, SHORTEST_OTHER, format!("the hidden file {path} of case {id:?}"));
            }
        }
        for (answer, cases) in answers {
            // A word that answers several questions is a label, which the skill has to teach.
            let is_word = answer.chars().all(|one| one.is_alphanumeric() || "-_\"".contains(one));
            if !is_word || cases.iter().map(|case| case.content()).collect::<BTreeSet<_>>().len() == 1 {
                self.add(answer.as_bytes(), SHORTEST_ANSWER, format!("the answer of case {:?}", cases[0].id));
            }
        }
    }

    fn add(&mut self, bytes: &[u8], shortest: usize, what: String) {
        let text = squeeze(&decode(bytes).unwrap_or_default());
        if text.chars().count() >= shortest {
            self.0.entry(text).or_insert(what);
        }
    }

    pub(crate) fn leaks(&self, skill: &Skill) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (path, file) in skill.files.iter().filter(|_| !self.0.is_empty()) {
            let text = decode_lossy(&file.bytes);
            let squeezed = squeeze(&text);
            for (secret, what) in &self.0 {
                let Some(start) = find(squeezed.as_bytes(), secret.as_bytes()) else { continue };
                let mut kept = text.char_indices().filter(|(_, one)| is_kept(*one));
                let offset = kept.nth(squeezed[..start].chars().count()).map_or(0, |(offset, _)| offset);
                let message = format!("this gives away {what}; change the skill or the case");
                warnings.push(Warning::new(path, line_after(&text[..offset]), message));
            }
        }
        warnings
    }
}

/// The leaks from whatever cases the skill's `evals/` holds, and a warning if they cannot be read.
pub fn from_evals(skill: &Skill, folder: &Path) -> Vec<Warning> {
    let evals = folder.join(EVALS_FOLDER);
    let (mut secrets, mut warnings) = (Secrets::default(), Vec::new());
    for name in [SUITE_FILE, EVALS_FILE].into_iter().filter(|name| evals.join(name).exists()) {
        if let Err(error) = secrets.add_suite(&evals.join(name).to_string_lossy()) {
            let message = format!("leaks are not checked, since {error}");
            warnings.push(Warning::new(&format!("{EVALS_FOLDER}/{name}"), 1, message));
        }
    }
    warnings.extend(secrets.leaks(skill));
    warnings
}

/// Backslashes go too, so that an answer is also found inside a string.
fn is_kept(character: char) -> bool {
    !character.is_whitespace() && character != '\\'
}

fn squeeze(text: &str) -> String {
    text.chars().filter(|character| is_kept(*character)).collect()
}
