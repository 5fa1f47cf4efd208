//! Feeds libFuzzer's inputs to the kernel's parser and compares it with the reference.
//!
//! Add each finding to `datasets/edges.jsonl`, as `stdin_hex`.

#![no_main]
#![allow(dead_code, reason = "only parts of the kernel and of the tests' checks are needed")]

#[path = "../tests/contract/agreement.rs"]
mod agreement;

#[path = "../runners/kernel/mod.rs"]
mod kernel;

use skillgauge::{ErrorCode, Operation, reference};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    Operation::ALL.iter().for_each(|&operation| agreement::check_kernel(operation, input));
});
