//! What the benchmarks share.

use std::path::Path;

use skillgauge::Operation;
use skillgauge::internal::author::bench::{Mechanism, Packager};
use skillgauge::internal::experiment::cases::generate::{Generator, Shape};
use skillgauge::internal::experiment::variant::Packaging;
use skillgauge::internal::process::Job;
use skillgauge::internal::process::programs::Programs;

pub fn programs() -> Programs {
    Programs::in_folder(Path::new(env!("CARGO_BIN_EXE_skillgauge")).parent().expect("a program is in a folder"))
}

pub fn job(packager: &Packager, operation: Operation, mode: Packaging) -> Job {
    match packager.prepare(&Default::default(), operation.into(), mode).mechanism {
        Ok(Mechanism::Program(job)) => *job,
        Ok(Mechanism::NeedsAgent) => panic!("{mode} is not a program"),
        Err(error) => panic!("{mode}: {error}"),
    }
}

/// The first case of `skillgauge generate OP --size SIZE --shape SHAPE`.
pub fn input(operation: Operation, size: usize, shape: Shape) -> Vec<u8> {
    let generator = Generator { seed: 1, trap_density: 0.3, shapes: &[shape] };
    generator.input(operation, size, 0).expect("the size is allowed").1.into()
}
