//! One trial as reports see it.

use crate::contract::grade::Grade;
use crate::experiment::plan::Trial;
use crate::record::finding::Audit;
use crate::record::{CaseResult, Ending, Row, Run};

/// A planned trial and what became of it.
pub struct Entry<'a> {
    pub run: &'a Run,
    /// The run's place in the list that was given.
    pub run_index: usize,
    pub trial: &'a Trial,
    /// Unique among all entries.
    pub number: usize,
    /// Indexes into `Data::case_names`.
    pub cases: Vec<usize>,
    /// The row that scored it, if one has.
    pub row: Option<&'a Row>,
    /// Whether a program can say that any of its cases passed.
    pub has_graded_cases: bool,
    /// The endings of its attempts that were faults.
    pub faults: &'a [Ending],
    pub skipped: bool,
}

impl<'a> Entry<'a> {
    pub fn is_scored(&self) -> bool {
        self.row.is_some()
    }

    pub fn is_pending(&self) -> bool {
        !self.is_scored() && !self.skipped
    }

    /// Whether it is of an older version that `eval` added, only to compare the skill with.
    pub fn is_from_history(&self) -> bool {
        let evaluation = self.run.manifest.plan.evaluation.as_ref();
        evaluation.is_some_and(|evaluation| evaluation.earlier_versions.contains_key(&self.trial.arm.mode))
    }

    pub fn is_out_of_room(&self) -> bool {
        self.row.is_some_and(|row| row.ending.is_out_of_room())
    }

    pub fn was_refused(&self) -> bool {
        self.row.is_some_and(|row| row.ending == Ending::Refused)
    }

    /// Whether it was scored though it ended before the agent had finished.
    pub fn is_unfinished(&self) -> bool {
        self.attempt().is_some_and(|row| row.ending != Ending::Finished)
    }

    /// Whether it was only to show if a skill loads, and ended before the agent had finished.
    pub fn is_unfinished_loading_test(&self) -> bool {
        !self.trial.arm.is_task() && self.is_unfinished()
    }

    /// Whether it never started, because a required step before it failed.
    pub fn was_not_reached(&self) -> bool {
        self.row.is_some_and(|row| !row.was_attempted())
    }

    /// The row of a trial on which an agent worked.
    pub fn attempt(&self) -> Option<&'a Row> {
        self.row.filter(|row| row.was_attempted())
    }

    pub fn audit(&self) -> Option<&'a Audit> {
        self.row?.audit.as_ref()
    }

    /// The model that its row names.
    pub fn model(&self) -> Option<&'a str> {
        self.row?.model.as_deref()
    }

    /// `None` if it is not known whether the agent followed its mode.
    pub fn followed_mode(&self) -> Option<bool> {
        self.row?.followed_mode
    }

    /// One for each case, or none if it is not scored.
    pub fn results(&self) -> &'a [CaseResult] {
        self.row.map_or(&[], |row| &row.cases)
    }

    /// Each scored case's number, with its grade.
    pub fn grades(&self) -> impl Iterator<Item = (usize, Grade)> {
        self.cases.iter().copied().zip(self.results().iter().map(CaseResult::grade))
    }

    /// Whether each of its answers is right but for its layout, or has nothing to be graded by.
    pub fn is_solved(&self) -> bool {
        self.grades().all(|(_, grade)| grade.is_equivalent_or_better() || grade == Grade::Ungraded)
    }

    /// The number of its cases that ended with nothing for a program to grade.
    pub fn ungraded(&self) -> usize {
        self.grades().filter(|(_, grade)| *grade == Grade::Ungraded).count()
    }

    /// Whether this is `other` again, in a copy of its run or in a merged one.
    pub(super) fn is_duplicate_of(&self, other: &Self) -> bool {
        let is_timed = self.row.is_some_and(|row| row.timing.is_some());
        let is_reused = |entry: &Self| entry.row.is_some_and(|row| row.reused_from.is_some());
        if is_reused(self) || is_reused(other) {
            let timing = |entry: &Self| entry.row.map(|row| row.timing);
            return self.trial == other.trial && self.cases == other.cases && timing(self) == timing(other);
        }
        self.trial == other.trial
            && self.cases == other.cases
            && self.row == other.row
            && (is_timed || self.run.manifest.shares_origin(&other.run.manifest))
    }
}
