//! Properties of the contract, and the agreement of all its implementations.
//!
//! The seed is fixed. `PROPTEST_RNG_SEED` and `PROPTEST_CASES` give a longer or different run.

mod agreement;
mod documents;
mod in_process;
#[path = "../../runners/kernel/mod.rs"]
#[allow(dead_code, reason = "the programs' entry point is not used here")]
mod kernel;
mod normalize;
mod packagings;
mod toposort;

use proptest::test_runner::{Config, RngSeed};
use skillgauge::{ErrorCode, Operation, reference};

fn config(cases: u32) -> Config {
    let config = Config { failure_persistence: None, ..Config::default() };
    let set = |name| std::env::var_os(name).is_some();
    Config {
        cases: if set("PROPTEST_CASES") { config.cases } else { cases },
        rng_seed: if set("PROPTEST_RNG_SEED") { config.rng_seed } else { RngSeed::Fixed(1) },
        ..config
    }
}
