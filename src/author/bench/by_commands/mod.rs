//! `bench` in the sandbox: each packaging is run on each host by the command that a reader of its SKILL.md would type.
//!
//! `exercises.rs` chooses the cases and their commands, `typing.rs` runs one, and `outcome.rs` says how that went.

mod exercises;
mod outcome;
pub mod summary;
mod typing;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;
use serde_json::json;

use super::{TRACES_FILE, manifest};
use crate::experiment::host::Host;
use crate::experiment::names::MANIFEST_FILE;
use crate::experiment::operation::OperationName;
use crate::experiment::plan::Trial;
use crate::experiment::variant::Variant;
use crate::load::BadCases;
use crate::process::End;
use crate::process::programs::Programs;
use crate::trials::run::{CommandResult, RunOptions, Runner};
use crate::util::durable::{write_durably, write_json};
use crate::util::error::{Error, Result};
use crate::util::text::{clip, count};
use crate::workspace::Stager;
pub use exercises::Exercises;
pub use outcome::Outcome;
use outcome::Yardstick;

/// A row of `traces.jsonl`: one case through one packaging on one host.
#[derive(Serialize)]
pub struct Trace {
    pub operation: OperationName,
    pub mode: Variant,
    pub host: Host,
    pub case: String,
    pub passed: bool,
    pub outcome: Outcome,
    pub end: End,
    pub mismatch: Option<String>,
}

pub struct HostResults {
    /// In the order of their hosts, and then of their modes.
    pub traces: Vec<Trace>,
    pub stand_ins: BTreeMap<Host, &'static str>,
    /// A sentence on each case that could not be used, or be used in full.
    pub notes: Vec<String>,
}

impl HostResults {
    /// To fail on another host is a result, and no failure of the check.
    pub fn passed(&self) -> bool {
        self.traces.iter().all(|trace| trace.passed || !trace.host.is_standard())
    }

    /// Saves them in a folder that has been claimed.
    fn save(&self, out: &Path) -> Result<()> {
        let rows: String = self.traces.iter().map(|trace| format!("{}\n", json!(trace))).collect();
        write_durably(&out.join(TRACES_FILE), rows.as_bytes())
    }
}

/// Runs the exercises, and saves the traces in `out`, which the caller has claimed. `options` has no agent.
pub fn bench(
    mut exercises: Exercises,
    options: RunOptions,
    programs: &Programs,
    out: &Path,
    on_done: &(dyn Fn() + Sync),
) -> Result<HostResults> {
    let jobs = options.jobs;
    let planned = &mut exercises.planned;
    let stager = Stager::new(&planned.plan.suite, &planned.cases.store, programs)?;
    let mut runner = Runner::new(planned, stager, options)?;
    runner.provide(planned, BadCases::default())?;
    runner.prove_checks(planned)?;
    let saved = runner.manifest(planned);
    let mut saved_json =
        manifest(&planned.plan.suite, planned.cases.all(), json!(saved.hashes.skills), saved.versions, Vec::new());
    saved_json["conditions"] = json!(saved.provisions);
    write_json(&out.join(MANIFEST_FILE), &saved_json)?;

    let root = runner.new_root()?;
    let bench = Bench { runner: &runner, exercises: &exercises, root: root.path(), jobs, on_done };
    let results = bench.results()?;
    results.save(out)?;
    Ok(results)
}

struct Bench<'a> {
    runner: &'a Runner,
    exercises: &'a Exercises,
    root: &'a Path,
    jobs: usize,
    on_done: &'a (dyn Fn() + Sync),
}

impl Bench<'_> {
    fn results(&self) -> Result<HostResults> {
        let mut notes = Vec::new();
        let mut first_runs = BTreeMap::new();
        let mut trials = self.exercises.trials();
        for (trial, result) in self.run_all(self.exercises.yardstick_trials())? {
            let case = &trial.cases[0];
            if self.exercises.are_from_the_page && outcome::has_crashed(&result.finished) {
                let complaint = outcome::complaint(&result.finished);
                notes.push(format!(
                    "Left out `{}`, which fails on the standard host too ({complaint}).",
                    clip(case, 120)
                ));
                trials.retain(|other| other.cases[0] != *case);
            } else {
                first_runs.insert(case, (trial, result));
            }
        }
        if trials.is_empty() {
            let remedy = "give a case the files that one needs, and the command as its `bench`";
            return Err(Error::input(format!(
                "no command of SKILL.md runs in an empty folder; {remedy}\n{}",
                notes.join("\n")
            )));
        }
        let results = self.run_all(trials)?;

        // The two runs of a yardstick come before and after all the others, so that they show any clock that it prints.
        let mut yardsticks = BTreeMap::new();
        for (trial, again) in self.run_all(first_runs.values().map(|(trial, _)| *trial).collect())? {
            let case = &trial.cases[0];
            let yardstick = Yardstick::of(&first_runs[case].1, &again);
            if yardstick.varies() {
                notes.push(format!(
                    "What `{}` gives varies from run to run, so wrong bytes cannot be told.",
                    clip(case, 120)
                ));
            }
            yardsticks.insert(case, yardstick);
        }

        if !yardsticks.is_empty() {
            notes.push(format!(
                "With no answer or check, {} can only be held to what the skill's own scripts give on the standard host.",
                count(yardsticks.len(), "case")
            ));
        }

        let mut usual_stderr = BTreeMap::new();
        for (trial, result) in &results {
            let is_right = yardsticks.contains_key(&trial.cases[0]) || result.graded.grade().is_pass();
            if self.exercises.is_leading(trial) && is_right {
                usual_stderr.insert(&trial.cases[0], result.finished.stderr.as_slice());
            }
        }
        let mut traces = Vec::new();
        for (trial, result) in &results {
            let case = trial.cases[0].clone();
            let usual = usual_stderr.get(&case).copied().unwrap_or_default();
            let (outcome, mismatch) = outcome::judge(result, yardsticks.get(&case), usual);
            let (operation, mode, host) = (trial.arm.operation, trial.arm.mode, trial.arm.host);
            let end = result.finished.end;
            traces.push(Trace { operation, mode, host, case, passed: outcome.is_pass(), outcome, end, mismatch });
        }
        traces.sort_by_key(|trace| (trace.host, trace.mode, trace.operation, trace.case.clone()));
        Ok(HostResults { traces, stand_ins: self.runner.hosts().stand_ins.clone(), notes })
    }

    fn run_all<'t>(&self, trials: Vec<&'t Trial>) -> Result<Vec<(&'t Trial, CommandResult)>> {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut results = Vec::new();
            while let Some(&trial) = trials.get(next.fetch_add(1, Ordering::Relaxed)) {
                results.push((trial, self.run(trial)?));
            }
            Ok(results)
        };
        let by_job: Vec<Result<Vec<_>>> = std::thread::scope(|scope| {
            let jobs: Vec<_> = (0..self.jobs).map(|_| scope.spawn(work)).collect();
            jobs.into_iter().map(|job| job.join().expect("no job panics")).collect()
        });
        Ok(by_job.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn run(&self, trial: &Trial) -> Result<CommandResult> {
        let planned = &self.exercises.planned;
        let command = self.exercises.commands.get(&trial.cases[0]).map(String::as_str);
        let seconds = planned.plan.suite.limits.command_seconds;
        let result = self
            .runner
            .run_by_command(planned, trial, self.root, |cell, task| typing::run(cell, task, command, seconds))?;
        if result.finished.end == End::Cancelled {
            return Err(Error::stopped());
        }
        (self.on_done)();
        Ok(result)
    }
}
