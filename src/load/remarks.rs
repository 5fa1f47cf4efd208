//! What an author should know of how their cases were read. There is one note for each kind, however many cases it
//! concerns.

use std::collections::BTreeMap;

use crate::util::text::{clip, single_spaced, some_of};

/// Each thing that a note names is cut to this many characters.
const LONGEST_NAME: usize = 70;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    NotScored,
    LeftToJudge,
    AboutLoading,
    NotApplied,
    MachineDescribed,
    PlayedMocks,
    NegativeByWording,
    NamedLikeNegative,
    NegativeWithAssertions,
    ForOtherSkills,
    ForNoSkill,
    SkillPages,
    FoundElsewhere,
    NamedOnlyInPrompt,
}

impl Remark {
    fn opening(self) -> &'static str {
        match self {
            Self::NotScored => "Criteria that are not understood, and so not scored",
            Self::LeftToJudge => "Criteria that no program can check as written, and so go to the judge",
            Self::AboutLoading => "Shown and not scored, since only an arm with the skill can load it",
            Self::NotApplied => "Cases' own settings that are not applied, since the run's hold for all",
            Self::MachineDescribed => "Told of a machine that `env` describes, which their trials do not have",
            Self::PlayedMocks => "Mocks that are left out, since a model would have to play them",
            Self::NegativeByWording => "Read from their labels or wording as cases that should not load the skill",
            Self::NamedLikeNegative => "Run as tasks, though named like negatives (`should_trigger` settles it)",
            Self::NegativeWithAssertions => "Scored only on whether the skill stays unloaded, and not on assertions",
            Self::ForOtherSkills => "Left out as cases of other skills",
            Self::ForNoSkill => "Not run, since they do not say which skill they are for (add `skill`)",
            Self::SkillPages => "Left out of cases' files, so that the baseline does not get the skill's own pages",
            Self::FoundElsewhere => "Not where `files` says, and taken from",
            Self::NamedOnlyInPrompt => "Staged because a prompt names them, though `files` does not",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Remarks(BTreeMap<Remark, Vec<String>>);

impl Remarks {
    /// `subject` is the key, case or file that the remark is about.
    pub fn add(&mut self, remark: Remark, subject: impl AsRef<str>) {
        let subject = clip(&single_spaced(subject.as_ref()), LONGEST_NAME);
        let subjects = self.0.entry(remark).or_default();
        if !subjects.contains(&subject) {
            subjects.push(subject);
        }
    }

    pub fn extend(&mut self, other: Self) {
        for (remark, subjects) in other.0 {
            for subject in subjects {
                self.add(remark, subject);
            }
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (remark, subjects) in &self.0 {
            let named = match subjects.as_slice() {
                // These are sentences, and much alike.
                [first, others @ ..] if *remark == Remark::AboutLoading && !others.is_empty() => {
                    format!("{first} and {} more", others.len())
                }
                _ => some_of(subjects),
            };
            notes.push(format!("{}: {named}.", remark.opening()));
        }
        notes
    }
}
