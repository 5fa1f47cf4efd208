//! The four executable packagings beside the reference, each as a real process.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use proptest::test_runner::TestRunner;
use skillgauge::internal::author::bench::{Mechanism, Packager};
use skillgauge::internal::experiment::variant::Packaging;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::process::{End, Job};

use crate::agreement::{Behaviour, check};
use crate::documents::{all_of_unicode_13, input};
use crate::toposort::{assert_names_a_cycle, cyclic_graph, spell};
use crate::{Operation, config};

struct Packagings<'a> {
    programs: &'a Programs,
    operation: Operation,
    jobs: Vec<(Packaging, Job)>,
}

impl Packagings<'_> {
    fn run(&self, job: &Job, input: &[u8]) -> Behaviour {
        let finished = self.programs.run(job, input).unwrap();
        let End::Exit(status) = finished.end else { panic!("{}", finished.complaint()) };
        (status, finished.stdout, String::from_utf8(finished.stderr).unwrap())
    }

    fn check(&self, input: &[u8]) {
        self.jobs.iter().for_each(|(mode, job)| check(mode.name(), self.operation, input, self.run(job, input)));
    }
}

fn with_packagings(operation: Operation, test: impl FnOnce(Packagings)) {
    let programs = Programs::in_folder(Path::new(env!("CARGO_BIN_EXE_skillgauge")).parent().unwrap());
    let packager = Packager::new(None, &programs).unwrap();
    let job = |&mode: &Packaging| {
        let Mechanism::Program(mut job) =
            packager.prepare(&Default::default(), operation.into(), mode).mechanism.unwrap()
        else {
            panic!()
        };
        if matches!(mode, Packaging::InlineCode | Packaging::Script) {
            // Without site-packages, Python starts sooner and has only the standard library.
            job.request.arguments.insert(0, "-S".into());
        }
        (mode, *job)
    };
    test(Packagings { programs: &programs, operation, jobs: Packaging::ALL[1..].iter().map(job).collect() });
}

fn agree_on_generated_input(operation: Operation) {
    with_packagings(operation, |packagings| {
        let inputs = input(operation == Operation::Toposort);
        let check = |input: Vec<u8>| {
            packagings.check(&input);
            Ok(())
        };
        TestRunner::new(config(200)).run(&inputs, check).unwrap();
    });
}

#[test]
fn agree_on_generated_records() {
    agree_on_generated_input(Operation::Normalize);
}

#[test]
fn agree_on_generated_graphs() {
    agree_on_generated_input(Operation::Toposort);
}

#[test]
fn agree_on_all_of_unicode_13() {
    let input = all_of_unicode_13();
    Operation::ALL
        .iter()
        .for_each(|&operation| with_packagings(operation, |packagings| packagings.check(input.as_bytes())));
}

#[test]
fn name_ids_that_form_a_cycle() {
    with_packagings(Operation::Toposort, |packagings| {
        let check = |graph| {
            packagings
                .jobs
                .iter()
                .for_each(|(_, job)| assert_names_a_cycle(&graph, &packagings.run(job, &spell(&graph)).2));
            Ok(())
        };
        TestRunner::new(config(20)).run(&cyclic_graph(), check).unwrap();
    });
}

#[test]
fn handle_a_long_chain_a_long_cycle_and_a_wide_record() {
    let chain = |last: Vec<String>| {
        (0..50_000).map(|id| (id.to_string(), vec![(id + 1).to_string()])).chain([("50000".into(), last)]).collect()
    };
    with_packagings(Operation::Toposort, |packagings| {
        [vec![], vec!["0".into()]].into_iter().for_each(|last| packagings.check(&spell(&chain(last))))
    });
    let keys: Vec<_> = (0..50_000).map(|key| format!("\"{}\":{key}", key * 7919 % 40_000)).collect();
    with_packagings(Operation::Normalize, |packagings| {
        packagings.check(format!("[{{{}}}]", keys.join(",")).as_bytes())
    });
}

#[test]
fn refuse_input_past_the_limits() {
    with_packagings(Operation::Normalize, |packagings| {
        packagings.check(&vec![b' '; (256 << 20) + 1]);
        packagings.check(["[".repeat(1_000_000), "]".repeat(1_000_000)].concat().as_bytes());
    });
}

#[test]
fn the_binary_refuses_a_late_fault_before_it_fills_the_memory() {
    let input = format!("[{}{}", "{},".repeat(20 << 20), "[".repeat(100));
    with_packagings(Operation::Normalize, |packagings| {
        let (_, job) = packagings.jobs.iter().find(|(mode, _)| *mode == Packaging::CompiledBinary).unwrap();
        let finished = packagings.programs.run(job, input.as_bytes()).unwrap();
        assert!(finished.complaint().contains("too-deep"), "{}", finished.complaint());
        assert!(finished.peak_bytes < 3 * input.len() as u64, "{} bytes", finished.peak_bytes);
    });
}

#[test]
fn end_quietly_on_a_closed_pipe_and_refuse_arguments() {
    with_packagings(Operation::Normalize, |packagings| {
        for (mode, job) in &packagings.jobs {
            let mut command = Command::new(&job.request.program);
            command.args(&job.request.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut child = command.spawn().unwrap();
            drop(child.stdout.take());
            // More than a pipe holds, in case another test's fork has the other end for a moment.
            child.stdin.take().unwrap().write_all(format!("[{}{{}}]", "{},".repeat(50_000)).as_bytes()).unwrap();
            let output = child.wait_with_output().unwrap();
            assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(2), ""), "{mode}");

            let (status, _, stderr) = packagings.run(&job.clone().arg("input.json"), b"[]");
            assert!(status == 2 && stderr.contains("standard input"), "{mode}: {stderr}");
        }
    });
}
