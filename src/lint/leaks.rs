//! Finds a suite's answers in a skill, where they would flatter every score.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use memchr::memmem::Finder;

use super::Warning;
use crate::cases::Case;
use crate::error::Result;
use crate::operation::Kit;
use crate::skills::Skill;
use crate::suite::Suite;
use crate::text::{decode, line_after};

/// Shorter texts turn up by chance. These count characters other than white space.
const SHORTEST_ANSWER: usize = 12;
const SHORTEST_OTHER: usize = 32;

/// What a skill must not hold: texts without their white space, and what each is.
#[derive(Default)]
pub struct Secrets(BTreeMap<String, String>);

impl Secrets {
    /// Those of a suite. None of its commands is run.
    pub fn of(suite: &str) -> Result<Self> {
        Ok(Self::from_cases(&Suite::load(suite)?.load_cases()?, &Kit::default()))
    }

    fn from_cases(cases: &[Case], kit: &Kit) -> Self {
        let mut secrets = Self::default();
        let mut answers = BTreeMap::<_, Vec<&Case>>::new();
        for case in cases {
            let id = &case.id;
            let prose = || case.own.as_ref()?.criteria.expected_output.clone();
            if let Some(answer) = case.expected().and_then(|answer| answer.ok()).or_else(prose) {
                answers.entry(squeeze(&answer)).or_default().push(case);
            }
            if !case.expects_error() {
                secrets.add(&case.input, SHORTEST_OTHER, format!("the input of case {id:?}"));
            }
            for (path, file) in kit.tree(case.check().and_then(|check| check.files.as_ref())).iter() {
                secrets.add(&file.bytes, SHORTEST_OTHER, format!("{path}, a hidden file of case {id:?}"));
            }
        }
        for (answer, cases) in answers {
            // A word that answers several questions is a label, which the skill has to teach.
            let is_word = answer.chars().all(|one| one.is_alphanumeric() || "-_\"".contains(one));
            if !is_word || cases.iter().map(|case| case.content()).collect::<BTreeSet<_>>().len() == 1 {
                secrets.add(answer.as_bytes(), SHORTEST_ANSWER, format!("the answer of case {:?}", cases[0].id));
            }
        }
        secrets
    }

    fn add(&mut self, bytes: &[u8], shortest: usize, what: String) {
        let text = squeeze(&decode(bytes).unwrap_or_default());
        if text.chars().count() >= shortest {
            self.0.entry(text).or_insert(what);
        }
    }

    pub(super) fn leaks(&self, skill: &Skill) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (path, file) in skill.files.iter().filter(|_| !self.0.is_empty()) {
            let text = decode(&file.bytes).unwrap_or_else(|_| String::from_utf8_lossy(&file.bytes).into_owned());
            let squeezed = squeeze(&text);
            for (secret, what) in &self.0 {
                let Some(start) = Finder::new(secret).find(squeezed.as_bytes()) else { continue };
                let mut kept = text.char_indices().filter(|(_, one)| is_kept(*one));
                let offset = kept.nth(squeezed[..start].chars().count()).map_or(0, |(offset, _)| offset);
                let message = format!("this is {what}, so that case flatters the skill; change one of the two");
                warnings.push(Warning::new(path, line_after(&text[..offset]), message));
            }
        }
        warnings
    }
}

pub fn from_evals(_skill: &Skill, _folder: &Path) -> Vec<Warning> {
    Vec::new()
}

/// Backslashes go too, so that an answer is also found inside a string.
fn is_kept(character: char) -> bool {
    !character.is_whitespace() && character != '\\'
}

fn squeeze(text: &str) -> String {
    text.chars().filter(|character| is_kept(*character)).collect()
}
