//! Feeds libFuzzer's inputs to the kernel's parser and compares it with the reference.
//!
//! Add each finding to `datasets/edges.jsonl`, as `stdin_hex`.

#![no_main]
#![allow(dead_code, unused_imports, reason = "only parts of the library's modules are needed")]

#[path = "../tests/contract/agreement.rs"]
mod agreement;
#[path = "../src/contract/mod.rs"]
mod contract;
#[path = "../runners/kernel/mod.rs"]
mod kernel;
#[path = "../src/util"]
mod util {
    pub mod error;
    pub mod named;
    pub mod raw_json;
    pub mod text;
}

use contract::{ErrorCode, Operation, reference};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    Operation::ALL.iter().for_each(|&operation| agreement::check_kernel(operation, input));
});
