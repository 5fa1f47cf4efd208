//! criterion benchmarks: each operation by implementation and size, and process start by mode.

#[path = "../runners/kernel/mod.rs"]
#[allow(dead_code, reason = "the programs' entry point is not used here")]
mod kernel;
mod support;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use criterion::{Bencher, BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use serde_json::value::RawValue;
use skillgauge::internal::author::bench::Packager;
use skillgauge::internal::experiment::cases::generate::Shape;
use skillgauge::internal::experiment::variant::Packaging;
use skillgauge::internal::process::{End, Job};
use skillgauge::{Operation, reference};

/// Times the process as the launcher saw it, from fork to exit.
fn time_process(bencher: &mut Bencher, job: &Job, input: &[u8]) {
    let once = |_| {
        let finished = support::programs().run(job, input).expect("the program starts");
        assert_eq!(finished.end, End::Exit(0), "{}", finished.complaint());
        Duration::from_secs_f64(finished.seconds)
    };
    bencher.iter_custom(|count| (0..count).map(once).sum());
}

/// The least that a kernel on serde_json would do: split each record into borrowed fields.
fn serde_json_floor(input: &[u8]) -> usize {
    #[derive(serde::Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
    serde_json::from_slice::<Vec<BTreeMap<Key, &RawValue>>>(input).expect("the input is valid").len()
}

fn operations(criterion: &mut Criterion) {
    let programs = support::programs();
    let packager = Packager::new(None, &programs).expect("there is a temporary folder");
    let kernels: [(_, kernel::Operation); 2] =
        [(Operation::Normalize, kernel::normalize), (Operation::Toposort, kernel::toposort)];
    for (operation, kernel) in kernels {
        let jobs = Packaging::ALL[1..]
            .iter()
            .map(|&mode| (mode, support::job(&packager, operation, mode)))
            .collect::<Vec<_>>();
        let mut group = criterion.benchmark_group(operation.name());
        group.sampling_mode(SamplingMode::Flat);
        for size in [100, 10_000, 100_000] {
            let input = support::input(operation, size, Shape::Random);
            let id = |name| BenchmarkId::new(name, size);
            group.throughput(Throughput::Bytes(input.len() as u64));
            group.bench_function(id("reference"), |bencher| {
                bencher.iter(|| reference(operation, &input).expect("it is valid"))
            });
            group.bench_function(id("kernel"), |bencher| {
                bencher.iter(|| kernel(&input, &mut std::io::sink()).expect("it is valid"))
            });
            group.bench_function(id("serde_json-split-only"), |bencher| bencher.iter(|| serde_json_floor(&input)));
            for (mode, job) in &jobs {
                group.bench_function(id(mode.name()), |bencher| time_process(bencher, job, &input));
            }
        }
    }
}

fn start(criterion: &mut Criterion) {
    let programs = support::programs();
    let packager = Packager::new(None, &programs).expect("there is a temporary folder");
    let input = support::input(Operation::Normalize, 1, Shape::Random);
    let mut group = criterion.benchmark_group("start");
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function("cat", |bencher| time_process(bencher, &Job::new("/bin/cat"), &input));
    for &mode in &Packaging::ALL[1..] {
        let job = support::job(&packager, Operation::Normalize, mode);
        group.bench_function(mode.name(), |bencher| time_process(bencher, &job, &input));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = operations, start
}
criterion_main!(benches);
