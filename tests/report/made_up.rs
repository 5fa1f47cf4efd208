//! Made-up runs with a known truth, for tests and benchmarks.

use std::fs;
use std::path::Path;

use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::experiment::cases::Case;
use skillgauge::internal::experiment::names::MANIFEST_FILE;
use skillgauge::internal::experiment::plan::{Cases, Trial};
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::grading::comparison::AnswerComparison;
use skillgauge::internal::record::finding::{Audit, Load};
use skillgauge::internal::record::{CaseResult, EndedBy, Ending, Manifest, Row, Timing, TimingSource, wire};
use skillgauge::internal::util::hash::hash_text;
use skillgauge::{Grade, Operation};

use crate::support::Scratch;

pub fn arm(mode: Variant, size: Option<usize>) -> Arm {
    Arm { size, ..Arm::new(Operation::Toposort, mode) }
}

pub fn exact_if(passed: bool) -> Grade {
    if passed { Grade::Exact } else { Grade::Wrong }
}

pub fn timing(seconds: f64) -> Option<Timing> {
    Some(Timing { seconds, source: TimingSource::Runner })
}

/// An audit that saw these loads, each of the right skill or of another.
pub fn loaded(loads: &[bool]) -> Option<Audit> {
    let load = |&right| Load { skill: "some".into(), step: 1, right };
    Some(Audit {
        skill_loaded: Some(loads.contains(&true)),
        loads: loads.iter().map(load).collect(),
        ..Audit::default()
    })
}

#[derive(Clone, Default)]
pub struct MadeUp {
    pub trials: Vec<Trial>,
    pub rows: Vec<Row>,
    /// Goes into every input, so that the same ids can stand for other cases.
    pub salt: &'static str,
}

impl MadeUp {
    /// Adds a trial of the numbered cases, and returns its row.
    pub fn trial(&mut self, arm: &Arm, grades: &[(usize, Grade)]) -> &mut Row {
        let id = |number| format!("c{}-{number}", arm.size.unwrap_or(0));
        let result =
            |&(number, grade)| CaseResult { id: id(number), scores: vec![AnswerComparison::bare(grade).into_score()] };
        let cases = grades.iter().map(|(number, _)| id(*number)).collect();
        let trial = Trial { id: format!("t{}", self.trials.len()), ..Trial::new(arm.clone(), 1, cases) };
        let mut row = Row::new(&trial, Ending::Finished, EndedBy::Runner);
        row.cases = grades.iter().map(result).collect();
        self.trials.push(trial);
        self.rows.push_mut(row)
    }

    /// Adds a trial for each of `total` cases, of which the first `passed` pass, and returns their rows.
    pub fn cell(&mut self, arm: &Arm, passed: usize, total: usize) -> &mut [Row] {
        let start = self.rows.len();
        for case in 0..total {
            self.trial(arm, &[(case, exact_if(case < passed))]);
        }
        &mut self.rows[start..]
    }

    /// Plans the skills with a real `dispatch`, and then puts these trials in place of its own.
    pub fn save(&self, scratch: &Scratch, name: &str) {
        scratch.run(&format!("dispatch --operation toposort --mode script --size 2 --cases 1 --out {name}")).exits(0);
        self.overwrite(&scratch.path(name));
    }

    /// Puts these trials in place of those of a saved run.
    pub fn overwrite(&self, folder: &Path) {
        let case = |trial: &Trial, id: &String| {
            let input = serde_json::json!([{ "id": format!("{}{id}", self.salt) }]).to_string();
            Case {
                size: trial.arm.size,
                ..Case::built_in(id.clone(), trial.arm.operation.built_in().unwrap(), input.into())
            }
        };
        let cases: Cases = self.trials.iter().flat_map(|trial| trial.cases.iter().map(|id| case(trial, id))).collect();
        let mut manifest = Manifest::read(folder).unwrap();
        manifest.plan.trials = self.trials.clone();
        manifest.hashes.cases = hash_text(&wire::cases::rows(&cases));
        // Each made-up run counts as begun at a time of its own.
        manifest.created = folder.file_name().unwrap().to_string_lossy().into();
        let rows: String = self.rows.iter().map(|row| serde_json::to_string(row).unwrap() + "\n").collect();
        fs::write(folder.join("cases.jsonl"), wire::cases::rows(&cases)).unwrap();
        fs::write(folder.join("trials.jsonl"), rows).unwrap();
        fs::write(folder.join(MANIFEST_FILE), serde_json::to_string(&manifest).unwrap()).unwrap();
    }

    /// A scratch folder with this run in it as `run`.
    pub fn saved(&self) -> Scratch {
        let scratch = Scratch::new();
        self.save(&scratch, "run");
        scratch
    }

    /// All seven modes at five sizes. Prose is cheaper than code below size 50, and breaks at about 200.
    pub fn ladder(cases: usize) -> Self {
        let mut run = Self::default();
        let modes = Variant::KNOWN.iter().filter(|mode| !matches!(mode, Variant::Named(_)));
        for (index, &mode) in modes.enumerate() {
            for size in [16, 64, 128, 256, 1024] {
                let is_prose = mode == Variant::DOC_ONLY || !mode.is_packaging();
                let breaks_at = if mode == Variant::NONE { 8.0 } else { 200.0 };
                let rate = if is_prose { 1.0 / (1.0 + (size as f64 / breaks_at).powi(3)) } else { 1.0 };
                let seconds = if is_prose { size as f64 * 0.2 } else { 8.0 + index as f64 };
                let rows = run.cell(&arm(mode, Some(size)), (rate * cases as f64).round() as usize, cases);
                for (case, row) in rows.iter_mut().enumerate() {
                    let seconds = seconds * (1.0 + ((case + index) % 5) as f64 / 100.0);
                    row.timing = timing(seconds);
                    row.usage.total_tokens = Some((seconds * 100.0) as u64);
                }
            }
        }
        run
    }
}

pub fn json_report(scratch: &Scratch, arguments: &str) -> serde_json::Value {
    scratch.run(&format!("report {arguments} --format json")).json()
}

pub fn warns(report: &serde_json::Value, code: &str) -> bool {
    report["warnings"].as_array().unwrap().iter().any(|warning| warning["code"] == code)
}

/// One column of a CSV report.
#[track_caller]
pub fn csv_column(scratch: &Scratch, runs: &str, heading: &str) -> Vec<String> {
    let report = scratch.run(&format!("report {runs} --format csv")).stdout;
    let mut reader = csv::Reader::from_reader(report.as_bytes());
    let index = reader.headers().unwrap().iter().position(|name| name == heading).expect(heading);
    reader.records().map(|row| row.unwrap()[index].to_owned()).collect()
}
