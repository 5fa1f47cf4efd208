//! Whole-process ratios, measured in one run: the tables of `docs/internals/performance.md`.
//!
//! `PERF_INPUTS=DIR` replaces the generated inputs with `DIR/OP-100000.json` and `DIR/OP-1000000.json`.

mod support;

use skillgauge::Operation::{self, Normalize, Toposort};
use skillgauge::internal::author::bench::Packager;
use skillgauge::internal::experiment::cases::generate::Shape;
use skillgauge::internal::experiment::variant::Packaging::{self, CompiledBinary, Script, Wasm};
use skillgauge::internal::process::programs::on_path;
use skillgauge::internal::process::{End, Job};
use skillgauge::internal::report::stats::quantile;
use skillgauge::internal::report::table::Table;

type Jobs<'a> = &'a dyn Fn(Operation, Packaging) -> Job;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    bytes: f64,
}

/// The median cost of each job on its input. The jobs take turns, and write to the null device.
fn measure<const N: usize>(rounds: usize, status: i32, runs: [(&Job, &[u8]); N]) -> [Cost; N] {
    let mut samples = [(); N].map(|()| (Vec::new(), Vec::new()));
    for _ in 0..rounds {
        for ((job, input), (seconds, bytes)) in runs.iter().zip(&mut samples) {
            let mut job = Job::clone(job);
            job.request.discard_output = true;
            let finished = support::programs().run(&job, input).expect("the program starts");
            assert_eq!(finished.end, End::Exit(status), "{}", finished.complaint());
            seconds.push(finished.seconds);
            bytes.push(finished.peak_bytes as f64);
        }
    }
    let median = |values: &[f64]| quantile(values, 0.5).expect("there was a round");
    samples.map(|(seconds, bytes)| Cost { seconds: median(&seconds), bytes: median(&bytes) })
}

fn large(operation: Operation, size: usize) -> Vec<u8> {
    match std::env::var("PERF_INPUTS") {
        Ok(folder) => std::fs::read(format!("{folder}/{operation}-{size}.json")).expect("PERF_INPUTS holds the file"),
        Err(_) => support::input(operation, size, Shape::Random),
    }
}

/// The same graph with `"task-7"` for `"7"`, which the kernel has to hash.
fn with_text_ids(graph: &[u8]) -> Vec<u8> {
    let pairs = graph.iter().zip(&graph[1..]);
    let bytes = pairs.flat_map(|(&byte, next)| {
        [byte].into_iter().chain(b"task-".iter().copied().filter(move |_| byte == b'"' && next.is_ascii_digit()))
    });
    bytes.chain(*b"]").collect()
}

fn throughput(job: Jobs) -> Table {
    let jq = Job::new(on_path("jq").expect("jq is installed")).arg("-c").arg(".");
    let mut table =
        Table::new(["1,000,000 records", "MB", "jq s", "binary s", "jq / binary", "memory / input", "wasm / binary"]);
    let graph = large(Toposort, 1_000_000);
    let named = with_text_ids(&graph);
    for (name, operation, input) in [
        ("normalize", Normalize, large(Normalize, 1_000_000)),
        ("toposort", Toposort, graph),
        ("toposort, text ids", Toposort, named),
    ] {
        let [jq, binary, wasm] =
            measure(5, 0, [(&jq, &input), (&job(operation, CompiledBinary), &input), (&job(operation, Wasm), &input)]);
        let size = input.len() as f64;
        let figures = [
            size / 1e6,
            jq.seconds,
            binary.seconds,
            jq.seconds / binary.seconds,
            binary.bytes / size,
            wasm.seconds / binary.seconds,
        ];
        table.row([name.to_owned()].into_iter().chain(figures.map(|figure| format!("{figure:.2}"))));
    }
    table
}

fn start(job: Jobs) -> Table {
    let mut table = Table::new(["one record", "cat ms", "binary / cat", "wasm - binary, ms"]);
    for &operation in Operation::ALL {
        let input = support::input(operation, 1, Shape::Random);
        let jobs = [Job::new("/bin/cat"), job(operation, CompiledBinary), job(operation, Wasm)];
        let [cat, binary, wasm] =
            measure(300, 0, jobs.each_ref().map(|job| (job, &input[..]))).map(|cost| cost.seconds * 1000.0);
        table.row(
            [operation.to_string()]
                .into_iter()
                .chain([cat, binary / cat, wasm - binary].map(|figure| format!("{figure:.2}"))),
        );
    }
    table
}

fn scaling(job: Jobs) -> Table {
    let keys = |count: usize| {
        let members: Vec<_> = (0..count).map(|key| format!("\"k{}\":\" v \"", key * 7919 % count)).collect();
        format!("[{{{}}}]", members.join(",")).into_bytes()
    };
    let sizes = [100_000, 1_000_000];
    let mut table = Table::new(["ten times the input: time, memory", "binary", "wasm", "script"]);
    for (name, operation, [small, big]) in [
        ("normalize", Normalize, sizes.map(|size| large(Normalize, size))),
        ("toposort", Toposort, sizes.map(|size| large(Toposort, size))),
        ("one chain", Toposort, sizes.map(|size| support::input(Toposort, size, Shape::Chain))),
        ("one wide graph", Toposort, sizes.map(|size| support::input(Toposort, size, Shape::Wide))),
        ("one record, to 100,000 keys", Normalize, [10_000, 100_000].map(keys)),
    ] {
        let growth = [(CompiledBinary, 9), (Wasm, 9), (Script, 1)].map(|(mode, rounds)| {
            let job = job(operation, mode);
            let [small, big] = measure(rounds, 0, [(&job, &small), (&job, &big)]);
            format!("{:.1}x, {:.1}x", big.seconds / small.seconds, big.bytes / small.bytes)
        });
        table.row([name.to_owned()].into_iter().chain(growth));
    }
    table
}

fn refusals(job: Jobs) -> Table {
    const LIMIT: usize = 256 << 20;
    let deep_at_end = |record: &str| {
        format!("[{}{}{}]", record.repeat((LIMIT - 300) / record.len()), "[".repeat(100), "]".repeat(100))
    };
    let reference = Job::new(env!("CARGO_BIN_EXE_skillgauge")).arg("reference").arg("normalize");
    let mut table = Table::new(["refusing 256 MiB: seconds, MiB", "reference", "binary", "wasm", "script"]);
    for (name, input) in [
        ("too large", " ".repeat(LIMIT + 1)),
        ("all `[`", "[".repeat(LIMIT)),
        ("too deep after records", deep_at_end(r#"{"id":"123456","title":" Fix the login page ","status":"WIP"},"#)),
        ("too deep after `{}`s", deep_at_end("{},")),
    ] {
        let jobs = [reference.clone(), job(Normalize, CompiledBinary), job(Normalize, Wasm), job(Normalize, Script)];
        let costs = measure(1, 1, jobs.each_ref().map(|job| (job, input.as_bytes())));
        table.row(
            [name.to_owned()]
                .into_iter()
                .chain(costs.map(|cost| format!("{:.1}, {:.0}", cost.seconds, cost.bytes / 1048576.0))),
        );
    }
    table
}

fn main() {
    let programs = support::programs();
    let packager = Packager::new(None, &programs).expect("there is a temporary folder");
    let job = |operation, mode| support::job(&packager, operation, mode);
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let tables = [throughput, start, scaling, refusals];
    for (name, table) in ["throughput", "start", "scaling", "refusals"].into_iter().zip(tables) {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            println!("{}\n", table(&job).to_text());
        }
    }
}
