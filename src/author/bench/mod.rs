//! The mechanical run: every case through every packaging, by that packaging's own mechanism.

mod packaging;
pub mod summary;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::contract::ContractError;
use crate::contract::grade::{Grade, grade};
use crate::experiment::names::MANIFEST_FILE;
use crate::experiment::operation::OperationName;
use crate::experiment::suite::Suite;
use crate::experiment::variant::{Packaging, Variant};
use crate::load::LoadedCases;
use crate::process::programs::{Programs, versions};
use crate::process::{End, Finished};
use crate::record::{FORMAT_VERSION, RunKind, claim};
use crate::util::diff::diff;
use crate::util::durable::write_json;
use crate::util::error::{Error, IoContext, Result};
use crate::util::hash::{digest, hex};
use crate::util::text::{clip, visible};
pub use packaging::{Mechanism, Packager, PreparedSkill};

pub const TRACES_FILE: &str = "traces.jsonl";

/// A row of `traces.jsonl`: one case through one packaging.
#[derive(Debug, Serialize)]
pub struct Trace {
    pub operation: OperationName,
    pub mode: Packaging,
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

pub struct Bench {
    pub packagings: Vec<PreparedSkill>,
    pub traces: Vec<Trace>,
}

impl Bench {
    pub fn passed(&self) -> bool {
        self.packagings.iter().all(|packaging| packaging.mechanism.is_ok())
            && self.traces.iter().all(|trace| trace.passed)
    }
}

/// Cuts an author's suite down to what a machine can run: packagings, and cases that are an input and its answer.
/// Returns how many cases were left out.
pub fn narrow(suite: &mut Suite, inputs: &mut LoadedCases) -> Result<usize> {
    let refuse = |problem: &str| Err(Error::input(problem));
    if inputs.store.definitions.values().any(|definition| definition.step.is_some()) {
        return refuse(
            "a flow needs an agent between its steps; use `run` or `dispatch`, or bench each step's own suite",
        );
    }
    if inputs.store.definitions.is_empty() {
        let other = suite.modes.iter().find(|mode| !mode.is_packaging());
        let kind = |mode: &Variant| if mode.has_skill() { "no packaging" } else { "a baseline with nothing to run" };
        return other.map_or(Ok(0), |mode| refuse(&format!("{mode} is {}; use it with `dispatch`", kind(mode))));
    }
    suite.modes.retain(|mode| mode.is_packaging());
    if suite.modes.iter().all(|mode| *mode == Variant::DOC_ONLY) {
        return refuse(
            "the suite has no packaging that holds a program; give its `skills` by mode, or make them with `pack`. \
             `run` does not need `bench`, which tests only programs that read standard input",
        );
    }
    let before = inputs.cases.len();
    inputs.cases.retain(|case| case.has_answer() && case.has_input() && case.files.is_none());
    if inputs.cases.is_empty() {
        return refuse("no case is an input and its answer alone; give `input`, with `expected` or a `reference`");
    }
    Ok(before - inputs.cases.len())
}

/// Runs the cases through their own skills, or those in `skills`, and saves the traces in `out`.
pub fn bench(
    suite: &Suite,
    LoadedCases { cases, store, .. }: &LoadedCases,
    skills: Option<&Path>,
    out: &Path,
    programs: &Programs,
    progress: impl Fn(),
) -> Result<Bench> {
    programs.companion("skillgauge-launch")?;
    let _lock = claim(out)?;
    let packager = Packager::new(skills, programs)?;
    let operations = suite.operations.iter().filter(|operation| cases.iter().any(|case| case.operation == **operation));
    let arms = operations
        .flat_map(|&operation| suite.modes.iter().filter_map(move |mode| Some((operation, mode.packaging()?))));
    let packagings: Vec<_> = arms.map(|(operation, mode)| packager.prepare(store, operation, mode)).collect();

    let hashes: BTreeMap<_, _> =
        packagings.iter().map(|one| (format!("{}/{}", one.mode, one.name), &one.hash)).collect();
    let manifest = serde_json::json!({
        "format_version": FORMAT_VERSION,
        "kind": RunKind::Bench,
        "created": humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(),
        "versions": versions(packager.python().ok()),
        "suite": suite.portable(),
        "hashes": { "cases": hex(&digest(cases.iter().map(|case| case.input_bytes()))), "skills": hashes },
        "problems": summary::problems(&packagings),
    });
    write_json(&out.join(MANIFEST_FILE), &manifest)?;

    let path = out.join(TRACES_FILE);
    let mut file = std::fs::File::create(&path).cannot("write", &path)?;
    let mut traces = Vec::new();
    for case in cases {
        let Some(expected) = case.expected() else { continue };
        // Modes take turns, so that a busy moment on the machine falls on all alike.
        for repeat in 1..=suite.trials {
            for packaging in packagings.iter().filter(|packaging| packaging.operation == case.operation) {
                let Ok(Mechanism::Program(job)) = &packaging.mechanism else { continue };
                let finished = programs.run(job, case.input_bytes())?;
                // An author's answer is held to what an agent's would be, so a final line end is free.
                let is_exact = |answer: &String| {
                    finished.end == End::Exit(0) && grade(answer, Some(&finished.stdout)) == Grade::Exact
                };
                let mismatch = mismatch(&expected, &finished)
                    .filter(|_| case.is_built_in() || !expected.as_ref().is_ok_and(is_exact));
                let trace = Trace {
                    operation: case.operation,
                    mode: packaging.mode,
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
                std::io::Write::write_all(&mut file, line.as_bytes()).cannot("write", &path)?;
                traces.push(trace);
            }
        }
        progress();
    }
    Ok(Bench { packagings, traces })
}

/// How a program's behaviour departs from the contract, if it does.
pub fn mismatch(expected: &std::result::Result<String, ContractError>, got: &Finished) -> Option<String> {
    match expected {
        Ok(_) if got.end != End::Exit(0) => Some(format!("expected an answer, got {}", visible(&got.complaint()))),
        Ok(answer) => (answer.as_bytes() != got.stdout).then(|| diff(answer.as_bytes(), &got.stdout)),
        Err(error) => {
            let stderr = String::from_utf8_lossy(&got.stderr);
            let prefix = format!("error: {}: ", error.code());
            let one_line =
                stderr.strip_suffix('\n').is_some_and(|line| line.starts_with(&prefix) && !line.contains('\n'));
            let shown = |bytes: &[u8]| visible(&clip(&String::from_utf8_lossy(bytes), 200));
            (got.end != End::Exit(1) || !got.stdout.is_empty() || !one_line).then(|| {
                let (stdout, stderr) = (shown(&got.stdout), shown(&got.stderr));
                format!(
                    "expected exit status 1 and one line `{prefix}…`\ngot {}, output `{stdout}`, error `{stderr}`",
                    got.end
                )
            })
        }
    }
}
