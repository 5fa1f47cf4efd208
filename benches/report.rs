//! How a report's time and memory grow with the run: the figures in `docs/internals/performance.md`.
//! The runs are made up.

#[allow(dead_code)]
#[path = "../tests/report/made_up.rs"]
mod made_up;
#[allow(dead_code)]
#[path = "../tests/cli/support.rs"]
mod support;

use std::path::Path;

use made_up::MadeUp;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::process::{End, Job};
use skillgauge::internal::report::Format;
use skillgauge::internal::report::stats::quantile;
use skillgauge::internal::report::table::Table;
use support::{SKILLGAUGE, Scratch};

/// The median seconds and peak bytes of three reports.
fn measure(scratch: &Scratch, format: Format) -> [f64; 2] {
    let programs = Programs::in_folder(Path::new(SKILLGAUGE).parent().expect("a program is in a folder"));
    let mut job = Job::new(SKILLGAUGE).arg("report").arg(scratch.path("run")).arg("--format").arg(format.name());
    job.request.discard_output = true;
    let rounds = [(); 3].map(|()| {
        let finished = programs.run(&job, b"").expect("the program starts");
        assert_eq!(finished.end, End::Exit(0), "{}", finished.complaint());
        [finished.seconds, finished.peak_bytes as f64]
    });
    [0, 1].map(|figure| quantile(&rounds.map(|round| round[figure]), 0.5).expect("there was a round"))
}

fn main() {
    // A ladder has 35 arms, so these are 10,010 and 100,100 trials.
    let [small, large] = [286, 2860].map(|cases| MadeUp::ladder(cases).saved());
    let records = ["run/run.json", "run/trials.jsonl"].map(|file| large.read(file).len()).iter().sum::<usize>();
    let mut table = Table::new(["100,000 trials", "seconds", "time / 10,000", "memory / 10,000", "memory / records"]);
    for &format in Format::ALL {
        let ([few_seconds, few_bytes], [seconds, bytes]) = (measure(&small, format), measure(&large, format));
        let figures = [seconds, seconds / few_seconds, bytes / few_bytes, bytes / records as f64];
        table.row([format.to_string()].into_iter().chain(figures.map(|figure| format!("{figure:.1}"))));
    }
    println!("{}", table.to_text());
}
