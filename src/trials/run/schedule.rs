//! Decides which trial is next, and when to stop.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::Ended;
use super::trial::TrialResult;
use crate::agent::Stop;
use crate::experiment::plan::Cases;
use crate::record::{EndedBy, Ending, Row, Spent, Writer};
use crate::trials::flow::{Readiness, readiness};
use crate::util::cancel::Cancel;
use crate::util::error::Result;
use crate::util::tree::Tree;

/// Attempts at one trial in one invocation.
const ATTEMPTS: usize = 3;

/// Limits on the whole run, earlier invocations and faults included.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
}

pub struct Schedule {
    writer: Writer,
    /// Indexes into the plan.
    queue: VecDeque<usize>,
    /// The pending steps of flows, by the id of the unscored trial that each waits for.
    waiting: HashMap<String, usize>,
    /// By a step's id, those of its files that were saved with a key taken out, as it wrote them.
    unredacted: HashMap<String, BTreeMap<String, Vec<u8>>>,
    attempts: Vec<usize>,
    budget: Budget,
    /// What other runs have used of the budget.
    spent_elsewhere: Spent,
    faults_in_a_row: usize,
    /// The run stops after `--jobs` + 6 faults in a row, since then something is wrong that no retry will mend.
    most_faults_in_a_row: usize,
    cancel: Cancel,
    stopped: Option<String>,
}

impl Schedule {
    pub fn new(writer: Writer, budget: Budget, spent_elsewhere: Spent, jobs: usize, cancel: Cancel) -> Self {
        let pending: HashSet<_> = writer.run.pending().into_iter().map(|trial| &trial.id).collect();
        let trials = writer.run.trials();
        let mut queue = VecDeque::new();
        let mut waiting = HashMap::new();
        for (index, trial) in trials.iter().enumerate() {
            if !pending.contains(&trial.id) {
                continue;
            }
            if let Some(earlier) = &trial.after
                && pending.contains(earlier)
            {
                waiting.insert(earlier.clone(), index);
            } else {
                queue.push_back(index);
            }
        }
        // What stopped the run may have been one case's doing, and must not keep the other trials from their turn.
        let stopped_the_run =
            |&index: &usize| matches!(writer.run.fault_endings(&trials[index]).last(), Some(Ending::Fatal(_)));
        queue.make_contiguous().sort_by_key(stopped_the_run);
        let attempts = vec![0; trials.len()];
        Self {
            writer,
            queue,
            waiting,
            unredacted: HashMap::new(),
            attempts,
            budget,
            spent_elsewhere,
            faults_in_a_row: 0,
            most_faults_in_a_row: jobs + 2 * ATTEMPTS,
            cancel,
            stopped: None,
        }
    }

    /// The index of the trial to start now. `None` tells the job that asked to end.
    pub fn next(&mut self) -> Option<usize> {
        let run = &self.writer.run;
        let skipped = run.skipped();
        if !skipped.is_empty() {
            self.queue.retain(|&index| !skipped.contains(&*run.trials()[index].id));
        }
        if !self.queue.is_empty()
            && let Some(reason) = self.over_budget()
        {
            self.stop(reason);
        }
        if self.stopped.is_some() || self.cancel.is_set() { None } else { self.queue.pop_front() }
    }

    /// Whether a trial that `next` gave is to run. If it cannot, its row is recorded here.
    pub fn open(&mut self, index: usize, cases: &Cases) -> Result<Readiness> {
        let readiness = match readiness(&self.writer.run, cases, &self.writer.run.trials()[index])? {
            Readiness::Ready(received) => self.with_files_as_written(index, received),
            other => other,
        };
        if let Readiness::NotReached(row) = &readiness {
            self.writer.append((**row).clone())?;
            if !row.ending.is_fault() {
                self.release(index);
            }
        }
        Ok(readiness)
    }

    /// Gives a step what earlier ones wrote, and not the redacted copies. Only the process that ran them can, so after
    /// a resume the step is a fault: it would be scored for working on altered files.
    fn with_files_as_written(&self, index: usize, mut received: Tree) -> Readiness {
        let trial = &self.writer.run.trials()[index];
        for (name, step) in self.writer.run.redacted_among(trial, &received) {
            let Some(bytes) = self.unredacted.get(step).and_then(|files| files.get(&name)) else {
                let reason = format!(
                    "its input {name} held the API key, and only a copy without it was saved; \
                     run the flow again in another --out"
                );
                return Readiness::NotReached(Row::new(trial, Ending::Fault(reason), EndedBy::Runner).into());
            };
            if let Some(file) = received.get_mut(&name) {
                file.bytes = bytes.clone().into();
            }
        }
        Readiness::Ready(received)
    }

    /// A flow's next step goes first, so that a run which is stopped has whole cases.
    fn release(&mut self, index: usize) {
        if let Some(next) = self.waiting.remove(&self.writer.run.trials()[index].id) {
            self.queue.push_front(next);
        }
    }

    fn over_budget(&self) -> Option<String> {
        let spent = self.writer.run.spent.and(self.spent_elsewhere);
        let Budget { max_cost, max_tokens } = self.budget;
        if max_cost.is_some() && spent.unknown_cost {
            let cause = "its tokens were not reported, or --price lacks cached or cache-write";
            Some(format!(
                "a trial's cost is unknown, so --max-cost cannot be kept: {cause}. Leave out --max-cost to go on"
            ))
        } else if max_tokens.is_some() && spent.unknown_tokens {
            Some("the agent reports no tokens, so --max-tokens cannot be kept; leave it out to go on".into())
        } else if max_cost.is_some_and(|most| spent.cost_usd >= most) {
            Some(format!("${:.4} is spent; raise --max-cost to go on", spent.cost_usd))
        } else if max_tokens.is_some_and(|most| spent.tokens >= most) {
            Some(format!("{} tokens are spent; raise --max-tokens to go on", spent.tokens))
        } else {
            None
        }
    }

    /// Starts no more trials. Those in progress go on to their end.
    pub fn stop(&mut self, reason: String) {
        self.stopped.get_or_insert(reason);
    }

    pub fn record(&mut self, index: usize, result: &TrialResult) -> Result<()> {
        if let Some(row) = &result.row {
            self.writer.append(row.clone())?;
        }
        match &result.stop {
            Stop::Finished | Stop::ModelError | Stop::Refused | Stop::Limit(_) => {
                let id = &self.writer.run.trials()[index].id;
                if self.waiting.contains_key(id) && !result.unredacted.is_empty() {
                    self.unredacted.insert(id.clone(), result.unredacted.clone());
                }
                self.faults_in_a_row = 0;
                self.release(index);
            }
            Stop::Cancelled => {}
            Stop::Fatal(reason) => {
                self.stop(reason.clone());
                self.cancel.set();
            }
            Stop::Fault(reason) => {
                self.attempts[index] += 1;
                self.faults_in_a_row += 1;
                if self.faults_in_a_row >= self.most_faults_in_a_row {
                    self.stop(format!("{} attempts in a row were faults; the last: {reason}", self.faults_in_a_row));
                } else if self.attempts[index] < ATTEMPTS {
                    self.queue.push_back(index);
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Ended {
        let why = if self.cancel.is_set() { "it was interrupted" } else { "some trials met a fault on every attempt" };
        let cut_short = self.stopped.is_some() || self.cancel.is_set();
        let is_complete = self.writer.run.pending().is_empty();
        let stopped = if is_complete { None } else { Some(self.stopped.unwrap_or(why.into())) };
        Ended { run: self.writer.run, stopped, cut_short }
    }
}
