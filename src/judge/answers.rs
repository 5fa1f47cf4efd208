//! Finds what one judge has already said, in its rounds.

use super::layout;
use super::round::{JudgmentRequest, Round};
use crate::experiment::operation::HarnessJob;
use crate::experiment::plan::Trial;
use crate::record::Run;
use crate::util::tree::Tree;

/// Makes sense of an answer, given the files that the judge was shown.
type Reader<T> = fn(&[u8], &Tree) -> Result<T, String>;

/// One judge's rounds, oldest first.
pub struct Answers<'a>(Vec<&'a Round>);

impl<'a> Answers<'a> {
    pub fn of(judge: &str, rounds: &'a [Round]) -> Self {
        Self(rounds.iter().filter(|round| round.judge() == judge).collect())
    }

    pub fn has(&self, job: HarnessJob) -> bool {
        self.0.iter().any(|round| round.has(job))
    }

    /// The first answer that can be read stands, so that to judge again changes no score. It gives way only if the
    /// judge lacked pictures that have since been made; `not_rendered` is the number of files that still have none.
    pub fn first<T>(&self, request: &JudgmentRequest, not_rendered: usize, read: Reader<T>) -> Option<T> {
        let answers = self.0.iter().filter_map(|round| round.answer(request));
        let mut current = answers.filter(|(_, shown)| layout::not_rendered(shown).len() <= not_rendered);
        current.find_map(|(answer, shown)| read(&answer, shown).ok())
    }

    /// The trials of the same job and subject as `request`, each with its round's run.
    pub fn attempts(&self, request: &JudgmentRequest) -> impl Iterator<Item = (&Run, &Trial)> {
        self.0.iter().flat_map(move |round| round.about(request).map(|attempt| (&round.run, attempt)))
    }
}
