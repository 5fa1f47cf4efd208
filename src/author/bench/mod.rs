//! The mechanical run: every case through every packaging, by that packaging's own mechanism.

pub mod by_commands;
mod mismatch;
mod narrow;
mod packager;
pub mod summary;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use serde::Serialize;
use serde_json::json;

use crate::experiment::cases::Case;
use crate::experiment::names::MANIFEST_FILE;
use crate::experiment::operation::OperationName;
use crate::experiment::suite::Suite;
use crate::experiment::variant::Packaging;
use crate::load::LoadedCases;
use crate::process::End;
use crate::process::programs::{Programs, versions};
use crate::record::{RunKind, claim};
use crate::util::durable::write_json;
use crate::util::error::{IoContext, Result};
use crate::util::hash::{digest, hex};
use mismatch::mismatch;
pub use narrow::{narrow, needs_commands};
pub use packager::{Mechanism, Packager, PreparedSkill};

pub const TRACES_FILE: &str = "traces.jsonl";
/// The version of its two files, which share nothing with those of agents' runs but the name `run.json`.
const FORMAT_VERSION: u32 = 1;

/// A row of `traces.jsonl`: one case through one packaging.
#[derive(Debug, Serialize)]
pub struct Trace {
    pub operation: OperationName,
    #[serde(rename = "mode")]
    pub packaging: Packaging,
    pub case: String,
    pub repeat: usize,
    pub passed: bool,
    pub end: End,
    pub seconds: f64,
    pub peak_bytes: u64,
    pub input_bytes: usize,
    pub output_bytes: usize,
    pub mismatch: Option<String>,
}

pub struct BenchResults {
    /// There is one for each operation in each packaging.
    pub skills: Vec<PreparedSkill>,
    pub traces: Vec<Trace>,
}

impl BenchResults {
    pub fn passed(&self) -> bool {
        self.skills.iter().all(|skill| skill.mechanism.is_ok()) && self.traces.iter().all(|trace| trace.passed)
    }

    fn traces_of(&self, skill: &PreparedSkill) -> Vec<&Trace> {
        let is_skills = |trace: &&Trace| trace.operation == skill.operation && trace.packaging == skill.packaging;
        self.traces.iter().filter(is_skills).collect()
    }
}

/// Runs the cases through the suite's skills, or those in `skills_folder`, and saves the traces in `out`.
pub fn bench(
    suite: &Suite,
    loaded: &LoadedCases,
    skills_folder: Option<&Path>,
    out: &Path,
    programs: &Programs,
    on_case_done: impl Fn(),
) -> Result<BenchResults> {
    programs.companion("skillgauge-launch")?;
    let _lock = claim(out)?;
    let packager = Packager::new(skills_folder, programs)?;
    let skills = prepare_skills(suite, loaded, &packager);
    write_json(&out.join(MANIFEST_FILE), &manifest_of(suite, &loaded.cases, &skills, &packager))?;

    let path = out.join(TRACES_FILE);
    let mut file = File::create(&path).cannot("write", &path)?;
    let mut traces = Vec::new();
    for case in &loaded.cases {
        let Some(expected) = case.expected() else { continue };
        // Packagings take turns, so that a busy moment on the machine falls on all alike.
        for repeat in 1..=suite.trials {
            for skill in skills.iter().filter(|skill| skill.operation == case.operation) {
                let Ok(Mechanism::Program(job)) = &skill.mechanism else { continue };
                let finished = programs.run(job, case.input_bytes())?;
                let mismatch = mismatch(case, &expected, &finished);
                let trace = Trace {
                    operation: case.operation,
                    packaging: skill.packaging,
                    case: case.id.clone(),
                    repeat,
                    passed: mismatch.is_none(),
                    end: finished.end,
                    seconds: finished.seconds,
                    peak_bytes: finished.peak_bytes,
                    input_bytes: case.input_bytes().len(),
                    output_bytes: finished.stdout.len(),
                    mismatch,
                };
                let line = serde_json::to_string(&trace).cannot("write", &path)? + "\n";
                file.write_all(line.as_bytes()).cannot("write", &path)?;
                traces.push(trace);
            }
        }
        on_case_done();
    }
    Ok(BenchResults { skills, traces })
}

/// Prepares each packaging of each operation that has a case.
fn prepare_skills(suite: &Suite, loaded: &LoadedCases, packager: &Packager) -> Vec<PreparedSkill> {
    let mut skills = Vec::new();
    for &operation in &suite.operations {
        if !loaded.cases.iter().any(|case| case.operation == operation) {
            continue;
        }
        for packaging in suite.modes.iter().filter_map(|variant| variant.packaging()) {
            skills.push(packager.prepare(&loaded.store, operation, packaging));
        }
    }
    skills
}

fn manifest_of(suite: &Suite, cases: &[Case], skills: &[PreparedSkill], packager: &Packager) -> serde_json::Value {
    let skill_hashes: BTreeMap<_, _> =
        skills.iter().map(|skill| (format!("{}/{}", skill.packaging, skill.name), &skill.hash)).collect();
    manifest(suite, cases, json!(skill_hashes), versions(packager.python().ok()), summary::problems(skills))
}

fn manifest<'a>(
    suite: &Suite,
    cases: impl IntoIterator<Item = &'a Case>,
    skill_hashes: serde_json::Value,
    versions: BTreeMap<String, String>,
    problems: Vec<String>,
) -> serde_json::Value {
    let cases_hash = hex(&digest(cases.into_iter().map(|case| case.input_bytes())));
    json!({
        "format_version": FORMAT_VERSION,
        "kind": RunKind::Bench,
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "versions": versions,
        "suite": suite.portable(),
        "hashes": { "cases": cases_hash, "skills": skill_hashes },
        "problems": problems,
    })
}
