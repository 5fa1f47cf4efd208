//! Decides which trial is next, and when to stop.

use std::collections::{HashMap, HashSet, VecDeque};

use super::Ended;
use super::trial::TrialResult;
use crate::agent::Stop;
use crate::experiment::plan::Cases;
use crate::record::{Spent, Writer};
use crate::trials::flow::{Readiness, readiness};
use crate::util::cancel::Cancel;
use crate::util::error::Result;

/// Attempts at one trial in one invocation.
const ATTEMPTS: usize = 3;

/// Limits on the whole run, earlier invocations and faults included.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    /// What other runs have used of it.
    pub used: Spent,
}

pub struct Schedule {
    writer: Writer,
    /// Indexes into the plan.
    queue: VecDeque<usize>,
    /// The pending steps of flows, by the id of the unscored trial that each waits for.
    waiting: HashMap<String, usize>,
    attempts: Vec<usize>,
    budget: Budget,
    faults_in_a_row: usize,
    most_faults_in_a_row: usize,
    cancel: Cancel,
    stopped: Option<String>,
}

impl Schedule {
    pub fn new(writer: Writer, budget: Budget, jobs: usize, cancel: Cancel) -> Self {
        let pending: HashSet<_> = writer.run.pending().into_iter().map(|trial| &trial.id).collect();
        let trials = writer.run.trials();
        let (mut queue, mut waiting) = (VecDeque::new(), HashMap::new());
        for (index, trial) in trials.iter().enumerate().filter(|(_, trial)| pending.contains(&trial.id)) {
            match trial.after.as_ref().filter(|id| pending.contains(id)) {
                Some(id) => _ = waiting.insert(id.clone(), index),
                None => queue.push_back(index),
            }
        }
        let (attempts, most_faults_in_a_row) = (vec![0; trials.len()], jobs + 2 * ATTEMPTS);
        Self {
            writer,
            queue,
            waiting,
            attempts,
            budget,
            faults_in_a_row: 0,
            most_faults_in_a_row,
            cancel,
            stopped: None,
        }
    }

    pub fn next(&mut self) -> Option<usize> {
        let run = &self.writer.run;
        let skipped = run.skipped();
        if !skipped.is_empty() {
            self.queue.retain(|&index| !skipped.contains(&*run.trials()[index].id));
        }
        if let Some(reason) = self.over_budget().filter(|_| !self.queue.is_empty()) {
            self.stop(reason);
        }
        if self.stopped.is_some() || self.cancel.is_set() { None } else { self.queue.pop_front() }
    }

    /// Whether a trial that `next` gave is to run. If its flow has ended, its row is recorded here.
    pub fn open(&mut self, index: usize, cases: &Cases) -> Result<Readiness> {
        let readiness = readiness(&self.writer.run, cases, &self.writer.run.trials()[index])?;
        if let Readiness::NotReached(row) = &readiness {
            self.writer.append((**row).clone())?;
            self.release(index);
        }
        Ok(readiness)
    }

    /// A flow's next step goes first, so that a run which is stopped has whole cases.
    fn release(&mut self, index: usize) {
        if let Some(next) = self.waiting.remove(&self.writer.run.trials()[index].id) {
            self.queue.push_front(next);
        }
    }

    fn over_budget(&self) -> Option<String> {
        let spent = self.writer.run.spent.and(self.budget.used);
        match (self.budget.max_cost, self.budget.max_tokens) {
            (Some(_), _) if spent.unknown_cost => Some(
                "a trial's cost is unknown, so --max-cost cannot be kept: its \
                tokens were not reported, or --price lacks cached or cache-write. Leave out --max-cost to go on"
                    .into(),
            ),
            (_, Some(_)) if spent.unknown_tokens => {
                Some("the agent reports no tokens, so --max-tokens cannot be kept; leave it out to go on".into())
            }
            (Some(most), _) if spent.cost_usd >= most => {
                Some(format!("${:.4} is spent; raise --max-cost to go on", spent.cost_usd))
            }
            (_, Some(most)) if spent.tokens >= most => {
                Some(format!("{} tokens are spent; raise --max-tokens to go on", spent.tokens))
            }
            _ => None,
        }
    }

    /// Starts no more trials. Those in progress go on to their end.
    pub fn stop(&mut self, reason: String) {
        self.stopped.get_or_insert(reason);
    }

    pub fn record(&mut self, index: usize, result: &TrialResult) -> Result<()> {
        result.row.iter().try_for_each(|row| self.writer.append(row.clone()))?;
        match &result.stop {
            Stop::Finished | Stop::Limit(_) => {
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
        let stopped = (!self.writer.run.pending().is_empty()).then(|| self.stopped.unwrap_or(why.into()));
        Ended { run: self.writer.run, stopped, cut_short }
    }
}
